# Presets say which models each role should get. They stay on your machine, so that no model id
# enters the project's files. Save this as ~/.config/git-delta/presets.yaml, with your host's ids.
schema: roll-delta-preset/v1
presets:
  - id: laptop              # what --preset names
    hostId: my-host         # must equal the inventory's hostId
    roles:
      designer:
        preferredModelIds: [big, mid]   # best first; models that are not listed stay eligible
        requiredTags: [reasoning]       # a model that lacks one of these is dropped
        diversity: prefer               # avoid an earlier role's model where the order leaves a choice
      builder:
        preferredModelIds: [mid]
        preferredCostClass: medium      # low, medium or high; it only breaks ties
      evaluator:
        preferredModelIds: [other, big]
        diversity: require              # share a model with no other role; the default is allow
      # With a peer here, every delivery that has an evaluator gets one.
      # peer:
      #   preferredModelIds: [small]
    # For plan runs: a model for each of the six tiers. A preset may have `roles`, `tiers` or both.
    tiers:
      economy: small
      fast: small
      standard: mid
      advanced: mid
      capable: big
      frontier: big
