-- Times are milliseconds since the Unix epoch. Lists and objects are JSON text.
-- No task, run or event is ever deleted, so no id is used twice.

CREATE TABLE tasks (
  id INTEGER PRIMARY KEY,
  status TEXT NOT NULL
    CHECK (status IN ('todo','ready','running','review','blocked','done','cancelled')),
  run INTEGER,
  priority INTEGER NOT NULL,
  waiting_on INTEGER NOT NULL CHECK (waiting_on >= 0),
  not_before INTEGER,
  retry_at INTEGER,
  assignee TEXT,
  tenant TEXT,
  key TEXT,
  title TEXT NOT NULL,
  consecutive_failures INTEGER NOT NULL,
  free_retries INTEGER NOT NULL,
  added_by INTEGER,
  followup_depth INTEGER NOT NULL,
  delegated INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  archived_at INTEGER,
  last_host TEXT,
  workspace TEXT,
  branch TEXT,
  base TEXT,
  review INTEGER,
  model TEXT,
  max_runtime INTEGER,
  failure_limit INTEGER,
  max_iterations INTEGER,
  skills TEXT NOT NULL,
  command TEXT,
  verify TEXT,
  reason TEXT,
  result TEXT,
  metadata TEXT,
  body TEXT,
  -- With the two foreign keys between tasks and runs: a task is running
  -- exactly when it has an open run, and it has at most one.
  CHECK ((status = 'running') = (run IS NOT NULL)),
  UNIQUE (id, run),
  FOREIGN KEY (id, run) REFERENCES runs (open_task, id) DEFERRABLE INITIALLY DEFERRED
) STRICT;
CREATE UNIQUE INDEX tasks_key ON tasks (key) WHERE key IS NOT NULL;
CREATE INDEX tasks_status ON tasks (status);
CREATE INDEX tasks_due ON tasks (coalesce(not_before, 0)) WHERE status = 'todo' AND waiting_on = 0;
CREATE INDEX tasks_queue ON tasks (coalesce(assignee, ''), priority DESC, id)
  WHERE status = 'ready' AND (assignee IS NOT NULL OR command IS NOT NULL);
CREATE INDEX tasks_added_by ON tasks (added_by) WHERE added_by IS NOT NULL;

CREATE TABLE parents (
  child INTEGER NOT NULL REFERENCES tasks (id),
  parent INTEGER NOT NULL REFERENCES tasks (id),
  PRIMARY KEY (child, parent),
  CHECK (child <> parent)
) STRICT, WITHOUT ROWID;
CREATE INDEX parents_parent ON parents (parent);

CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  task INTEGER NOT NULL REFERENCES tasks (id),
  outcome TEXT,
  open_task INTEGER GENERATED ALWAYS AS (CASE WHEN outcome IS NULL THEN task END) STORED,
  attempt INTEGER NOT NULL,
  secret TEXT NOT NULL,
  profile TEXT,
  manual INTEGER NOT NULL,
  needs_verify INTEGER NOT NULL,
  depth INTEGER NOT NULL,
  parent_run INTEGER,
  role TEXT NOT NULL,
  host TEXT NOT NULL,
  boot TEXT NOT NULL,
  holds_dir TEXT,
  claimed_at INTEGER NOT NULL,
  started_at INTEGER,
  heartbeat_at INTEGER,
  expires_at INTEGER NOT NULL,
  expires_awake INTEGER NOT NULL,
  ended_at INTEGER,
  extensions INTEGER NOT NULL,
  pid INTEGER,
  supervisor_pid INTEGER,
  verdict TEXT,
  request TEXT,
  cause TEXT,
  exit_code INTEGER,
  signal INTEGER,
  cpu_seconds REAL,
  peak_memory INTEGER,
  resumed INTEGER NOT NULL,
  agent TEXT,
  usage TEXT NOT NULL,
  limits TEXT NOT NULL,
  progress TEXT,
  note TEXT,
  error TEXT,
  diagnostic TEXT,
  changes TEXT,
  summary TEXT,
  metadata TEXT,
  checkpoint TEXT,
  CHECK ((outcome IS NULL) = (ended_at IS NULL)),
  UNIQUE (task, attempt),
  UNIQUE (open_task, id),
  FOREIGN KEY (open_task, id) REFERENCES tasks (id, run) DEFERRABLE INITIALLY DEFERRED
) STRICT;
CREATE UNIQUE INDEX runs_open ON runs (task) WHERE outcome IS NULL;
CREATE INDEX runs_ended ON runs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX runs_parent ON runs (parent_run) WHERE parent_run IS NOT NULL;

CREATE TABLE salvage (
  run INTEGER PRIMARY KEY REFERENCES runs (id),
  data TEXT NOT NULL
) STRICT;

CREATE TABLE events (
  id INTEGER PRIMARY KEY,
  task INTEGER,
  run INTEGER,
  kind TEXT NOT NULL,
  at INTEGER NOT NULL,
  payload TEXT NOT NULL
) STRICT;
CREATE INDEX events_task ON events (task);

CREATE TABLE comments (
  id INTEGER PRIMARY KEY,
  task INTEGER NOT NULL REFERENCES tasks (id),
  run INTEGER,
  author TEXT NOT NULL,
  at INTEGER NOT NULL,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX comments_task ON comments (task);

CREATE TABLE attachments (
  id INTEGER PRIMARY KEY,
  task INTEGER NOT NULL REFERENCES tasks (id),
  run INTEGER,
  name TEXT NOT NULL,
  path TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  at INTEGER NOT NULL
) STRICT;
CREATE INDEX attachments_task ON attachments (task);

CREATE TABLE brakes (
  scope TEXT PRIMARY KEY,
  reason TEXT,
  until INTEGER,
  strikes INTEGER NOT NULL,
  last_run INTEGER NOT NULL,
  failed TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Dollars that agents reported, by days since the Unix epoch.
CREATE TABLE spending (
  day INTEGER NOT NULL,
  profile TEXT NOT NULL,
  cost REAL NOT NULL,
  PRIMARY KEY (day, profile)
) STRICT, WITHOUT ROWID;

-- The bytes of attachments and git bundles, in parts of at most 1 MiB.
CREATE TABLE blobs (
  task INTEGER NOT NULL REFERENCES tasks (id),
  name TEXT NOT NULL,
  part INTEGER NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (task, name, part)
) STRICT;

CREATE TABLE sinks (
  name TEXT PRIMARY KEY,
  sent INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  retry_at INTEGER,
  error TEXT
) STRICT, WITHOUT ROWID;

CREATE TABLE hosts (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  max_running INTEGER NOT NULL,
  draining INTEGER NOT NULL,
  ticked_at INTEGER
) STRICT, WITHOUT ROWID;
