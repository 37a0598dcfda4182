# These deploy only test data. Without this file, kubevet would say that nothing deploys the examples.
exclude: [/tests/]
