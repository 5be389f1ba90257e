-- There is one kind of git workspace.
UPDATE tasks SET workspace = 'clone:' || substr(workspace, 10) WHERE workspace LIKE 'worktree:%';
-- It is filled from the columns that it replaces, which are then dropped.
ALTER TABLE tasks ADD COLUMN gate TEXT;
ALTER TABLE tasks ADD COLUMN escalation TEXT;

ALTER TABLE tasks ADD COLUMN issue TEXT;
ALTER TABLE tasks ADD COLUMN is_followed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tasks_followed ON tasks (workspace) WHERE is_followed = 1;

CREATE TABLE passes (
  repo TEXT PRIMARY KEY,
  held_by TEXT,
  held_until INTEGER,
  last_at INTEGER,
  not_before INTEGER,
  is_wanted INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  error TEXT,
  cure TEXT
) STRICT, WITHOUT ROWID;
