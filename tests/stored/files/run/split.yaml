data:
  split:
    fold: 0
    folds: null
    name: null
    test:
    - case3
    val:
    - case2
