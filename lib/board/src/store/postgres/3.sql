-- There is one kind of git workspace.
UPDATE tasks SET workspace = 'clone:' || substr(workspace, 10) WHERE workspace LIKE 'worktree:%';
-- A table cannot be altered while its deferred checks are pending.
SET CONSTRAINTS ALL IMMEDIATE;
-- It is filled from the columns that it replaces, which are then dropped.
ALTER TABLE tasks ADD COLUMN gate TEXT;
ALTER TABLE tasks ADD COLUMN escalation TEXT;

ALTER TABLE tasks ADD COLUMN issue TEXT;
ALTER TABLE tasks ADD COLUMN is_followed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX tasks_followed ON tasks (workspace) WHERE is_followed = 1;

CREATE TABLE passes (
  repo TEXT PRIMARY KEY,
  held_by TEXT,
  held_until BIGINT,
  last_at BIGINT,
  not_before BIGINT,
  is_wanted BIGINT NOT NULL,
  failures BIGINT NOT NULL,
  error TEXT,
  cure TEXT
);
