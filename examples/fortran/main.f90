! A finite-difference solver that checks the network of examples/burgers, and then tunes it to a thicker fluid.
! Usage: fortran BURGERS.keras TUNED.keras
program solver
  use, intrinsic :: iso_fortran_env, only: real64, error_unit
  use cornu
  implicit none
  integer, parameter :: n = 1000
  real(real64), parameter :: pi = acos(-1.0_real64), viscosity = 0.01_real64/pi, dx = 2.0_real64/n, t = 0.5_real64
  real(real64), target :: points(2, 0:n), u(1, 0:n), predicted(1, 0:n)
  character(4096) :: source, destination
  type(cornu_model) :: model
  integer :: i

  if (command_argument_count() /= 2) call give_up("usage: fortran BURGERS.keras TUNED.keras")
  call get_command_argument(1, source)
  call get_command_argument(2, destination)
  call check(cornu_load(source, model))
  points(1, :) = t
  points(2, :) = [(i*dx - 1, i=0, n)]

  u(1, :) = solved(viscosity)
  call report("the same fluid")
  u(1, :) = solved(4*viscosity)
  call report("a thicker fluid")
  call check(cornu_fit(model, cornu_array(points), cornu_array(u), batch_size=64, epochs=1000))
  call report("after tuning")

  call check(cornu_save(model, destination))
  call cornu_free(model)

contains

  ! The field at time t, by central differences and explicit steps.
  function solved(nu) result(v)
    real(real64), intent(in) :: nu
    real(real64), parameter :: dt = 1e-4_real64
    real(real64) :: v(0:n)
    integer :: step
    v = -sin(pi*points(2, :))
    do step = 1, nint(t/dt)
      v(1:n - 1) = v(1:n - 1) + dt*(nu*(v(2:) - 2*v(1:n - 1) + v(:n - 2))/dx**2 - (v(2:)**2 - v(:n - 2)**2)/(4*dx))
    end do
  end function

  subroutine report(what)
    character(*), intent(in) :: what
    call check(cornu_predict(model, cornu_array(points), cornu_array(predicted)))
    print "(a, ': the network differs by ', f6.4)", what, norm2(predicted - u)/norm2(u)
  end subroutine

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= 0) call give_up(cornu_last_error())
  end subroutine

  subroutine give_up(message)
    character(*), intent(in) :: message
    write (error_unit, "(2a)") "fortran: ", message
    stop 1, quiet=.true.
  end subroutine
end program
