-- A run has a kind, in place of `manual` and of a `depth` above zero.
ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT 'worker';
UPDATE runs SET kind = 'manual' WHERE manual <> 0;
UPDATE runs SET kind = 'delegated' WHERE depth > 0;
-- A table cannot be altered while its deferred checks are pending.
SET CONSTRAINTS ALL IMMEDIATE;
ALTER TABLE runs DROP COLUMN manual;

-- A task's work is one commit.
ALTER TABLE tasks ADD COLUMN work TEXT;
ALTER TABLE tasks ADD COLUMN pending_check TEXT;
ALTER TABLE tasks ADD COLUMN queued_on TEXT;
ALTER TABLE tasks ADD COLUMN require_change BIGINT;
ALTER TABLE runs ADD COLUMN port BIGINT;

-- A task can be `landing`, and then may have an open run, which has no attempt number.
ALTER TABLE tasks DROP CONSTRAINT tasks_status_check, ADD CONSTRAINT tasks_status_check
  CHECK (status IN ('todo','ready','running','review','landing','blocked','done','cancelled'));
ALTER TABLE tasks DROP CONSTRAINT tasks_check, ADD CONSTRAINT tasks_check
  CHECK ((status = 'running') = (run IS NOT NULL) OR status = 'landing');
ALTER TABLE runs ALTER COLUMN attempt DROP NOT NULL;
ALTER TABLE tasks ADD COLUMN land TEXT;
ALTER TABLE tasks ADD COLUMN stack BIGINT;
ALTER TABLE tasks ADD COLUMN accepted TEXT;
ALTER TABLE tasks ADD COLUMN landing TEXT;
ALTER TABLE tasks ADD COLUMN landed TEXT;
ALTER TABLE runs ADD COLUMN batch TEXT;
ALTER TABLE runs ADD COLUMN holds_queue TEXT;
CREATE UNIQUE INDEX runs_queue ON runs (holds_queue) WHERE outcome IS NULL AND holds_queue IS NOT NULL;
CREATE TABLE queues (name TEXT PRIMARY KEY, state TEXT NOT NULL);

ALTER TABLE tasks ADD COLUMN sandbox TEXT;
ALTER TABLE runs ADD COLUMN sandbox TEXT;

ALTER TABLE brakes ADD COLUMN cause TEXT;
ALTER TABLE runs ADD COLUMN fallback_for TEXT;
ALTER TABLE runs ADD COLUMN budget_usd DOUBLE PRECISION;
ALTER TABLE hosts ADD COLUMN low_disk BIGINT;


CREATE TABLE bodies (task BIGINT PRIMARY KEY REFERENCES tasks (id), body TEXT NOT NULL);
INSERT INTO bodies SELECT id, body FROM tasks WHERE body IS NOT NULL;
ALTER TABLE tasks DROP COLUMN body;

ALTER TABLE comments ADD COLUMN read_at BIGINT;
ALTER TABLE runs ADD COLUMN unread_comments BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN unread_comments BIGINT NOT NULL DEFAULT 0;

-- A task that its worker has blocked asks a question.
ALTER TABLE runs ADD COLUMN options TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN answered BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN question TEXT;
UPDATE tasks SET question = '{"options":[]}' WHERE status = 'blocked'
  AND reason IN (SELECT summary FROM runs WHERE task = tasks.id AND verdict = 'blocked');

-- A task that awaits an agent's review is in the queue of that profile.
ALTER TABLE tasks ADD COLUMN reviewer TEXT;
ALTER TABLE tasks ADD COLUMN pending_review TEXT;
ALTER TABLE tasks ADD COLUMN reviewed TEXT;
DROP INDEX tasks_queue;
CREATE INDEX tasks_queue ON tasks (coalesce(pending_review, assignee, ''), priority DESC, id)
  WHERE status = 'ready' AND coalesce(pending_review, assignee, command) IS NOT NULL;
CREATE INDEX tasks_unassigned ON tasks (id)
  WHERE status = 'ready' AND coalesce(pending_review, assignee, command) IS NULL;

-- Ready tasks by what they may all be waiting for: the end of a backoff, or one workspace.
CREATE INDEX tasks_lanes ON tasks (
  coalesce(pending_review, assignee, ''),
  (CASE WHEN retry_at IS NOT NULL THEN '' ELSE
    CASE WHEN command IS NULL OR pending_review IS NOT NULL THEN 'p' ELSE 'c' END
    || CASE WHEN last_host IS NULL THEN 'n' ELSE 'r' END || coalesce(workspace, '') END),
  coalesce(retry_at, 0), priority DESC, id
) WHERE status = 'ready' AND coalesce(pending_review, assignee, command) IS NOT NULL;

-- A goal has a `plan`. Its tasks name it, and a draft is held until the plan is accepted.
ALTER TABLE tasks ADD COLUMN plan TEXT;
ALTER TABLE tasks ADD COLUMN goal BIGINT;
ALTER TABLE tasks ADD COLUMN held TEXT;
CREATE INDEX tasks_goal ON tasks (goal, status) WHERE goal IS NOT NULL;
DROP INDEX tasks_due;
CREATE INDEX tasks_due ON tasks (coalesce(not_before, 0))
  WHERE status = 'todo' AND waiting_on = 0 AND coalesce(held, '') <> 'draft';

CREATE INDEX tasks_goals ON tasks (id) WHERE status = 'todo' AND held = 'tasks';

ALTER TABLE runs ADD COLUMN taken_by TEXT;

ALTER TABLE tasks ADD COLUMN after TEXT NOT NULL DEFAULT '[]';
CREATE TABLE afters (
  task BIGINT NOT NULL REFERENCES tasks (id),
  earlier BIGINT NOT NULL REFERENCES tasks (id),
  PRIMARY KEY (task, earlier)
);
CREATE INDEX afters_earlier ON afters (earlier);

ALTER TABLE tasks ADD COLUMN kept_env TEXT;

CREATE TABLE schedules (
  key TEXT PRIMARY KEY,
  every TEXT NOT NULL,
  zone TEXT,
  next_at BIGINT,
  last_task BIGINT,
  task TEXT NOT NULL
);

CREATE TABLE troubles (
  id TEXT PRIMARY KEY,
  since BIGINT NOT NULL,
  is_told BIGINT NOT NULL
);

ALTER TABLE tasks ADD COLUMN last_reviewed TEXT;

-- Each claim asks for a host's slots and ports, and for two things that few open runs have.
CREATE INDEX runs_hosts ON runs (host, kind, port) WHERE outcome IS NULL;
CREATE INDEX runs_dirs ON runs (host) WHERE outcome IS NULL AND holds_dir IS NOT NULL;
CREATE INDEX runs_budgets ON runs (id) WHERE outcome IS NULL AND budget_usd IS NOT NULL;
