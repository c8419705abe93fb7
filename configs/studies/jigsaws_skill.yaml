# Skill from the videos of one JIGSAWS task, leaving out each supertrial and each user in turn.
# An arm's extractors follow its folds.
title: JIGSAWS skill
note: Under LOSO every test user is also in training, so a model can score by recognising the person.
score_fps: [2, 10]
stages:
  features:
    config: ../jigsaws/features.yaml
  sdnet:
    config: ../jigsaws/sdnet.yaml
    transfer: {backbone: features}
  sdnet_loso:
    config: ../jigsaws/sdnet.yaml
    data: {scheme: loso}
    transfer: {backbone: features}
arms:
  LOSO: {stage: sdnet_loso}
  LOUO: {stage: sdnet}
