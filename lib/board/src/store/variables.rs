//! Which files of variables the board still names.

use super::Tx;
use crate::Result;

impl Tx<'_> {
    /// The files of variables that schedules name, and tasks that had not finished by `cutoff`.
    pub fn kept_env_files(&self, cutoff: crate::time::Time) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT kept_env FROM tasks WHERE kept_env IS NOT NULL \
            AND (status NOT IN ('done', 'cancelled') OR updated_at > ?)";
        let mut kept: Vec<crate::KeptEnv> = self.values(sql, &[&cutoff])?;
        kept.extend(self.schedules()?.into_iter().filter_map(|schedule| schedule.task.kept_env));
        Ok(kept.into_iter().filter_map(|kept| kept.file).collect())
    }
}
