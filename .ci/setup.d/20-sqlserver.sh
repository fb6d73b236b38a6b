# Microsoft's Driver 18 (proprietary, so for tests only), and a T-SQL parser built on Microsoft's own.
apt_install libgssapi-krb5-2 libltdl7 openssl
pip_install mssql-python-odbc maxdop
