-- A run has a kind, in place of `manual` and of a `depth` above zero.
ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT 'worker';
UPDATE runs SET kind = 'manual' WHERE manual <> 0;
UPDATE runs SET kind = 'delegated' WHERE depth > 0;
ALTER TABLE runs DROP COLUMN manual;

-- A task's work is one commit.
ALTER TABLE tasks ADD COLUMN work TEXT;
ALTER TABLE tasks ADD COLUMN pending_check TEXT;
ALTER TABLE tasks ADD COLUMN queued_on TEXT;
ALTER TABLE tasks ADD COLUMN require_change INTEGER;
ALTER TABLE runs ADD COLUMN port INTEGER;
