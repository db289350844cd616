cornu_add_program(sequences examples/sequences)
