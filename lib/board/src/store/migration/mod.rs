//! Bringing a board of an earlier format up to date, once and in one transaction.
//!
//! The driver's SQL changes the tables, and `shapes` changes the JSON that they hold. An export
//! goes through the same `shapes` as it is imported, so no other code knows an earlier format.

mod gates;
pub mod shapes;
mod stacked_goals;
mod waiting;
mod work;

use super::{FORMAT, Tx};
use crate::Result;
use serde_json::{Map, Value};

const PAGE: u32 = 500;

impl Tx<'_> {
    /// No other transaction may be under way.
    pub(super) fn migrate(&self, from: u32) -> Result<()> {
        if from == FORMAT {
            return Ok(());
        }
        self.refuse_while_runs_live()?;
        self.db.change_tables(from)?;
        if from < 3 {
            self.rewrite_json("runs", &["limits", "usage"], |run| {
                shapes::limits(&mut run["limits"]);
                shapes::usage(&mut run["usage"]);
            })?;
            gates::gather(self)?;
        }
        self.complete_records(from)
    }

    /// Works out what format `from` did not record. All that it did record has today's shape by now.
    pub(crate) fn complete_records(&self, from: u32) -> Result<()> {
        if from < 3 {
            work::record_missing(self)?;
            stacked_goals::hold_children_back(self)?;
        }
        Ok(())
    }

    /// Gives `change` each row's `columns` as one object, and stores what it has made of them.
    fn rewrite_json(&self, table: &str, columns: &[&str], change: fn(&mut Value)) -> Result<()> {
        let select = format!("SELECT id, {} FROM {table} WHERE id > ?", columns.join(", "));
        let select = select + " ORDER BY id LIMIT ?";
        let update = format!("UPDATE {table} SET {} = ? WHERE id = ?", columns.join(" = ?, "));
        let mut after = 0i64;
        loop {
            let page = self.rows(&select, &[&after, &PAGE], |row| {
                let field = |(at, name): (usize, &&str)| Ok((name.to_string(), row.get(at)?));
                let fields: Result<Map<_, _>> = (1..).zip(columns).map(field).collect();
                Ok((row.get(0)?, Value::Object(fields?)))
            })?;
            if page.is_empty() {
                return Ok(());
            }
            for (id, old) in page {
                after = id;
                let mut new = old.clone();
                change(&mut new);
                if new != old {
                    let mut values: Vec<&dyn super::Put> = Vec::new();
                    columns.iter().for_each(|name| values.push(&new[name]));
                    values.push(&after);
                    self.execute(&update, &values)?;
                }
            }
        }
    }
}
