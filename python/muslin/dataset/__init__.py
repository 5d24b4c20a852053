"""The `muslin-dataset` command: one scene, run over sampled values or over sewing patterns."""
