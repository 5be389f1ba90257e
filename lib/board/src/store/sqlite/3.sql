-- There is one kind of git workspace.
UPDATE tasks SET workspace = 'clone:' || substr(workspace, 10) WHERE workspace LIKE 'worktree:%';
