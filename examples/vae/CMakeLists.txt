cornu_add_program(vae examples/vae)
