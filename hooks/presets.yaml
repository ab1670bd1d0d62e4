# Which model each role gets. This file stays on your machine, so that no model id enters a project.
#
# `tiers` serves `plan start --preset ID`. `inherit` is the supervisor's own model: until you put your
# host's ids in its place, every tier runs on that one.
# `roles` serves `prepare --preset ID --inventory FILE`. With no preset, a team runs on the supervisor's model.
schema: roll-delta-preset/v1
presets:
  - id: claude
    hostId: claude
    roles:
      designer: {preferredModelIds: [opus, sonnet]}
      builder: {preferredModelIds: [sonnet, opus]}
      evaluator: {preferredModelIds: [opus, sonnet]}
    tiers: {economy: haiku, fast: haiku, standard: sonnet, advanced: sonnet, capable: opus, frontier: opus}
  - id: codex
    hostId: codex
    roles: {designer: {}, builder: {}, evaluator: {}}
    tiers: {economy: inherit, fast: inherit, standard: inherit, advanced: inherit, capable: inherit, frontier: inherit}
  - id: gemini
    hostId: gemini
    roles: {designer: {}, builder: {}, evaluator: {}}
    tiers: {economy: inherit, fast: inherit, standard: inherit, advanced: inherit, capable: inherit, frontier: inherit}
  - id: cursor
    hostId: cursor
    roles: {designer: {}, builder: {}, evaluator: {}}
    tiers: {economy: inherit, fast: inherit, standard: inherit, advanced: inherit, capable: inherit, frontier: inherit}
  - id: pi
    hostId: pi
    roles: {designer: {}, builder: {}, evaluator: {}}
    tiers: {economy: inherit, fast: inherit, standard: inherit, advanced: inherit, capable: inherit, frontier: inherit}
  - id: opencode
    hostId: opencode
    roles: {designer: {}, builder: {}, evaluator: {}}
    tiers: {economy: inherit, fast: inherit, standard: inherit, advanced: inherit, capable: inherit, frontier: inherit}
  - id: copilot
    hostId: copilot
    roles: {designer: {}, builder: {}, evaluator: {}}
    tiers: {economy: inherit, fast: inherit, standard: inherit, advanced: inherit, capable: inherit, frontier: inherit}
