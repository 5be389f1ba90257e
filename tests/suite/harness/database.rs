//! Going behind the tools' backs, on either database.

use super::World;

/// The URL that `tests/postgres/run` sets.
pub fn shared_server() -> Option<String> {
    std::env::var("KB_TEST_DATABASE").ok()
}

impl World {
    pub fn database(&self) -> rusqlite::Connection {
        assert!(self.url.is_none(), "this test needs `World::local`");
        rusqlite::Connection::open(self.path("board/board.db")).unwrap()
    }

    /// Runs one statement, and returns the number that it selects, or 0.
    pub fn sql(&self, sql: &str) -> Result<i64, String> {
        let Some((server, schema)) = self.url.as_ref().and_then(|url| url.split_once("?schema="))
        else {
            return match self.database().query_row(sql, [], |row| row.get(0)) {
                Err(rusqlite::Error::QueryReturnedNoRows) => Ok(0),
                result => result.map_err(|why| why.to_string()),
            };
        };
        let ran = self.feed(
            &format!("PGOPTIONS=-csearch_path={schema} psql -XqAt -v ON_ERROR_STOP=1 '{server}'"),
            sql,
        );
        if ran.code == 0 { Ok(ran.out.trim().parse().unwrap_or(0)) } else { Err(ran.err) }
    }

    pub fn format(&self) -> i64 {
        let sql =
            if self.url.is_some() { "SELECT format FROM board" } else { "PRAGMA user_version" };
        self.sql(sql).unwrap()
    }

    /// As a newer kb would.
    pub fn set_format(&self, format: i64) {
        let sql =
            if self.url.is_some() { "UPDATE board SET format" } else { "PRAGMA user_version" };
        self.sql(&format!("{sql} = {format}")).unwrap();
    }
}
