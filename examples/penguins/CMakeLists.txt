cornu_add_program(penguins examples/penguins)
