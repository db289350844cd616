set_tests_properties(${folder} PROPERTIES LABELS unsanitized)
