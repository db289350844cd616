cornu_add_program(burgers examples/burgers)
