//! Comments and attachments.

use super::Tx;
use crate::{Attachment, Comment, Result, TaskId};

impl Tx<'_> {
    pub fn comments(&self, task: TaskId) -> Result<Vec<Comment>> {
        self.select("WHERE task = ? ORDER BY id", &[&task])
    }

    pub(crate) fn unread_comments(&self, task: TaskId) -> Result<Vec<Comment>> {
        self.select("WHERE task = ? AND read_at IS NULL ORDER BY id", &[&task])
    }

    pub(crate) fn mark_read(&self, task: TaskId, up_to: i64) -> Result<()> {
        let sql = "UPDATE comments SET read_at = ? WHERE task = ? AND id <= ? AND read_at IS NULL";
        self.execute(sql, &[&self.now.wall, &task, &up_to])
    }

    pub(crate) fn insert_comment(&self, comment: &mut Comment) -> Result<()> {
        comment.id = self.insert(comment)?;
        Ok(())
    }

    pub fn attachments(&self, task: TaskId) -> Result<Vec<Attachment>> {
        self.select("WHERE task = ? ORDER BY id", &[&task])
    }

    pub(crate) fn insert_attachment(&self, attachment: &mut Attachment) -> Result<()> {
        attachment.id = self.insert(attachment)?;
        Ok(())
    }

    /// The bundles of its runs go too, but not one that is the only copy of its commits.
    pub(crate) fn delete_attachments(&self, task: TaskId) -> Result<()> {
        let spared = format!("{}%", crate::Run::COLLECTED_BUNDLES);
        self.execute("DELETE FROM blobs WHERE task = ? AND name NOT LIKE ?", &[&task, &spared])?;
        self.execute("DELETE FROM attachments WHERE task = ?", &[&task])
    }
}
