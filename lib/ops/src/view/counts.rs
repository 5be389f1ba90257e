//! How many tasks have each status.

use kb_board::Status;
use serde::Serialize;

pub struct Counts(pub Vec<(Status, i64)>);

impl Counts {
    pub fn of(&self, status: Status) -> i64 {
        self.0.iter().filter(|(other, _)| *other == status).map(|(_, count)| count).sum()
    }

    pub fn total(&self) -> i64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    pub fn phrases(&self) -> impl Iterator<Item = (Status, String)> {
        self.0
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(status, count)| (*status, format!("{count} {status}")))
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.phrases().map(|(_, phrase)| phrase).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Counts {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().copied())
    }
}

kb_board::json_shape!(Counts => {
    "type": "object",
    "additionalProperties": {"type": "integer"},
    "required": Status::ALL,
});
