load_from:
  - python_module:
      module_name: crowd_pipeline.definitions
      location_name: crowd_pipeline.definitions
