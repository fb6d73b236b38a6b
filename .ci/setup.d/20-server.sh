# The clients that the server is tested with. psql and psqlODBC come with 10-postgres.sh.
apt_install default-jdk-headless libpostgresql-jdbc-java openssl
pip_install "psycopg[binary]" asyncpg
