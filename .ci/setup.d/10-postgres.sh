# PostgreSQL and its ODBC driver. Tests start private servers (tests/postgres.py), so no system one is made.
mkdir -p /etc/postgresql-common/createcluster.d
echo "create_main_cluster = false" >/etc/postgresql-common/createcluster.d/sqlclust.conf
apt_install postgresql unixodbc odbc-postgresql
