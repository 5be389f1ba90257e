-- There is one kind of git workspace.
UPDATE tasks SET workspace = 'clone:' || substr(workspace, 10) WHERE workspace LIKE 'worktree:%';
-- A table cannot be altered while its deferred checks are pending.
SET CONSTRAINTS ALL IMMEDIATE;
-- It is filled from the columns that it replaces, which are then dropped.
ALTER TABLE tasks ADD COLUMN gate TEXT;
ALTER TABLE tasks ADD COLUMN escalation TEXT;
