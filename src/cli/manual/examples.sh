# See what it catches
git delta demo

# Set up this repository for Claude Code
git delta init --host claude

# See where the work stands
git delta status

# Check that all of this branch is reviewed
git delta verify main..HEAD --require-review

# Start a delivery whose builder must pass the tests
git delta prepare US-7 --spec docs/us-7.md --check 'cargo test'

# Do what is due, and get the children to start
git delta step

# Ask what to do now
git delta next

# Start one in a worktree of its own, with no designer
git delta prepare US-8 --profile verified --worktree --allow src

# Have existing commits reviewed
git delta prepare US-9 --review main..HEAD

# Have a fix after the hand-off reviewed, and nothing else
git delta review

# Run a plan, with the models of a preset
git delta plan start docs/search.md --preset claude

# Leave one to run overnight, four tasks at a time
git delta plan start docs/search.md --preset claude --worktree --lanes 4 --unattended

# Go on with a run that stopped
git delta plan start --from 074f50e1f5d7de8e

# See the tasks that a plan holds
git delta plan validate docs/search.md

# Ask which tier a fixer gets in its fourth round
git delta plan role-tier --implementer fast --role fixer --round 4

# See what the reviewers have raised
git delta plan findings

# See what any delegation's reviewers have raised, and what became of it
git delta findings --story US-7

# Open a crew
git delta crew open perf --goal 'Halve the start-up time'

# Add a member that only reads
git delta crew spawn scout --role explorer --brief-file ../scout.md --report-file auto

# Add one that may change src
git delta crew spawn tuner --role implementer --brief-file ../tune.md --report-file auto --allow src

# Check its report, and read the result
git delta crew collect scout --session agent-17

# Send it more work
git delta crew next scout --brief-file ../more.md --report-file auto

# Change what it is doing now
git delta crew correct scout --correct-file ../instead.md

# See whether it has reported
git delta crew peek scout

# Let it go
git delta crew dismiss scout

# See who is at work
git delta crew list

# Add a task that waits for another
git delta crew task add cache --title 'Cache the index' --needs profile

# See which tasks can begin
git delta crew task list

# Tick one off
git delta crew task done cache

# Keep a decision for later briefs
git delta crew decide 'Cache the index' --rationale 'it is read twice'

# Read them again
git delta crew decisions

# End the crew
git delta crew close

# Ask about another story, for a program to read
git delta next --story US-8 --json

# Take a step in another story, for a program to read
git delta step --story US-8 --json

# Open the next turn
git delta dispatch

# Answer an implementer's question
git delta dispatch --context ../answer.md

# Record who the child is
git delta attest --session agent-17 --model sonnet

# End the open turn
git delta validate --session agent-17

# End it with a report that came as text
git delta validate --session agent-17 --report ../answer.md

# The child ended with no report
git delta lost --cause no-report

# Undo what a reviewer changed
git delta rule revert --reason 'a reviewer may not edit'

# Let the writer change the docs too
git delta rule widen --allow docs --by owner --reason 'the guide must follow'

# Leave a minor finding for later
git delta rule park F-2 --reason 'only a matter of style'

# Wait for ten minutes at most
git delta wait --timeout 600

# Hand the work off
git delta conclude --delivery-disposition owner_continue

# Free a story whose supervisor is gone
git delta recover --delegation 074f50e1f5d7de8e --confirm 074f50e1f5d7de8e --reason 'the laptop is lost'

# Read the task
git delta brief 074f50-63cbae3d

# Test the report before ending
git delta check

# Run the tests on the record
git delta witness -- cargo test

# A command that needs a shell
git delta witness -- sh -c 'make && make test'

# Run the new code under the tests as they were
git delta witness --with base-tests -- pytest -q

# List every delegation
git delta status --all

# Pick the work up after a context was compacted
git delta resume

# Read what happened to a story
git delta log --story US-7

# Print the evaluator's report
git delta show evaluator

# List the stored files
git delta show

# See what the builder changed
git delta diff builder --stat

# See what awaits a ruling
git delta diff --violation

# Write a pull request's body
git delta report > ../body.md

# Make a page of the whole run
git delta report --format html --output ../run.html

# In CI, report on a request's commits
git delta report --range origin/main..HEAD >> "$GITHUB_STEP_SUMMARY"

# Make a board of the last week
git delta report --all --since 7d --output ../board.html

# Show the story, delegation, role, model and review of ten lines. An unknown is ?
git delta blame src/search.rs -L 40,49

# Count the last thirty days
git delta metrics --since 30d

# Count one month, for a program to read
git delta metrics --since 2026-07-01 --until 2026-08-01 --json

# In a pre-push hook
git-delta-team hook pre-push -- "$@"

# In a pre-commit hook
git-delta-team hook pre-commit

# In a server's pre-receive hook
git-delta-team hook pre-receive

# Answer a host's event
git-delta-team hook host < event.json

# Require a review of every commit, and passing tests
git delta verify origin/main..HEAD --require-review --require-check 'cargo test'

# Note the review on commits that were rebased
git delta verify main..HEAD --annotate

# Approve all that this branch adds
git delta approve --reason 'I read the change to the CI job'

# Show the policy, and what this branch needs under it
git delta policy

# Write the policy's schema for an editor
git delta policy --schema > ../git-delta.schema.json

# Check the whole record
git delta fsck

# Mend what can be derived again
git delta fsck --repair

# Exchange the record with the team's remote
git delta sync

# Install only the git hooks
git delta init

# Write a starter policy
git delta init --policy

# Share the record, and verify each pull request
git delta init --remote origin --ci github

# See what would be removed
git delta uninstall --dry-run

# Remove one host's files
git delta uninstall --host codex

# Check the set-up, even if another program answers to `git delta`
git-delta-team doctor

# Install missing hooks and notes
git delta doctor --fix

# List what can go
git delta prune

# Remove what is over a month old
git delta prune --older-than 30d --apply

# Choose models from what the host offers
git delta resolve --preset claude --inventory ../models.json

# Start the server, as a host does
git-delta-team mcp

# For bash
git delta completions bash > ~/.local/share/bash-completion/completions/git-delta

# For zsh, with ~/.zfunc on the fpath
git delta completions zsh > ~/.zfunc/_git-delta

# For fish
git delta completions fish > ~/.config/fish/conf.d/git-delta.fish

# Make `git delta --help` work
git delta man --install

# Write the pages for a package
git delta man --output share/man/man1
