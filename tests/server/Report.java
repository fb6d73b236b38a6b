import java.math.BigDecimal;
import java.sql.*;

/** Prints what pgJDBC finds, so that two servers can be compared. Arguments: URL, user, password. */
public class Report {
    static void show(String title, ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            StringBuilder line = new StringBuilder(title);
            for (String column : columns) line.append('|').append(rows.getObject(column));
            System.out.println(line);
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0], arguments[1], arguments[2])) {
            DatabaseMetaData about = connection.getMetaData();
            System.out.println(about.getDatabaseProductName() + " " + about.getDatabaseMajorVersion());
            System.out.println(connection.getSchema() + " " + connection.getTransactionIsolation());
            System.out.println(connection.isValid(30) + " " + about.getMaxColumnNameLength());
            show("schema", about.getSchemas(), "TABLE_SCHEM");
            for (String name : new String[] {"customers", "Order Lines", "regulars", "targets"}) {
                show("table", about.getTables(null, null, name, new String[] {"TABLE", "VIEW"}),
                    "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE", "REMARKS");
                show("column", about.getColumns(null, null, name, "%"), "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME",
                    "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE", "COLUMN_DEF", "ORDINAL_POSITION", "REMARKS");
                show("key", about.getPrimaryKeys(null, "public", name), "COLUMN_NAME", "KEY_SEQ", "PK_NAME");
                show("index", about.getIndexInfo(null, "public", name, false, true),
                    "INDEX_NAME", "NON_UNIQUE", "COLUMN_NAME", "ORDINAL_POSITION", "ASC_OR_DESC");
                show("parent", about.getImportedKeys(null, "public", name),
                    "PKTABLE_NAME", "PKCOLUMN_NAME", "FKCOLUMN_NAME", "KEY_SEQ");
            }
            about.getCatalogs();
            about.getTypeInfo();
            about.getSQLKeywords();
            about.getFunctions(null, "public", "%");
            about.getProcedures(null, "public", "%");
            about.getTablePrivileges(null, "public", "customers");

            // After five runs the driver names the statement, and asks for binary values.
            PreparedStatement query = connection.prepareStatement(
                "SELECT * FROM customers c JOIN \"Order Lines\" ON id = customer "
                + "WHERE id = ? AND joined >= ? AND credit < ? AND name <> ? AND \"Placed At\" > ?");
            for (int run = 0; run < 7; run++) {
                query.setInt(1, 1);
                query.setDate(2, Date.valueOf("2024-02-29"));
                query.setBigDecimal(3, new BigDecimal("10.51"));
                query.setString(4, "it's");
                query.setTimestamp(5, Timestamp.valueOf("2024-03-03 14:05:09.2"));
                ResultSet rows = query.executeQuery();
                ResultSetMetaData shape = rows.getMetaData();
                System.out.println(shape.getColumnTypeName(4) + shape.getPrecision(4) + "," + shape.getScale(4));
                show("row", rows, "id", "name", "joined", "credit", "visits", "Placed At", "paid");
            }

            // Two results at once, each a few rows at a time.
            connection.setAutoCommit(false);
            connection.setReadOnly(true);
            ResultSet[] results = new ResultSet[2];
            for (int index = 0; index < 2; index++) {
                Statement statement = connection.createStatement();
                statement.setFetchSize(7000);
                results[index] = statement.executeQuery("SELECT n FROM generate_series(1, 50000) t(n)");
            }
            long total = 0;
            while (results[0].next() && results[1].next()) total += results[0].getLong(1) * results[1].getLong(1);
            System.out.println("total " + total);
            connection.commit();
        }
    }
}
