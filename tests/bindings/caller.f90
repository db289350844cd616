! Makes each call of the Fortran module on the model of c_interface_test.cpp, and saves it again.
program caller
  use, intrinsic :: iso_fortran_env, only: real32, real64, int32, int64
  use cornu
  implicit none
  real(real32), target :: x(2, 3) = reshape([1, 0, 10, 20, 300, 400], [2, 3]), y(1, 3)
  real(real64), target :: wide(1, 3), goal(1, 1) = 5
  integer(int32), target :: small(2, 3)
  integer(int64), target :: large(2, 3)
  real(real64), allocatable :: losses(:)
  real(real64) :: loss
  character(4096) :: path
  type(cornu_model) :: model

  call get_command_argument(1, path)
  if (len(cornu_last_error()) /= 0) error stop "there is a message before any failure"
  call refused(cornu_load(trim(path)//".absent.keras", model), "absent.keras")
  call accepted(cornu_load(path, model))

  call accepted(cornu_predict(model, cornu_array(x), cornu_array(y)))
  call expect(real(y(1, :), real64), [1, 30, 700])
  small = 2*int(x)
  call accepted(cornu_predict(model, cornu_array(small), cornu_array(wide)))
  call expect(wide(1, :), [2, 60, 1400])
  large = 3*int(x)
  call accepted(cornu_predict(model, cornu_array(large), cornu_array(wide)))
  call expect(wide(1, :), [3, 90, 2100])
  call refused(cornu_predict(model, cornu_array(x(:, 1:3:2)), cornu_array(y(:, 1:2))), "not contiguous")
  call refused(cornu_predict(model, cornu_array(x(:, 1:0)), cornu_array(y)), "positive, got (0, 2)")
  call refused(cornu_predict(model, cornu_array(x), cornu_array(y(1, :))), "(3, 1)")

  call accepted(cornu_train_on_batch(model, cornu_array(x(:, 1:1)), cornu_array(goal), loss))
  call expect([loss], [16])
  call accepted(cornu_fit(model, cornu_array(x(:, 1:1)), cornu_array(goal), 32, 2, losses))
  call expect(losses, [4, 1])
  call accepted(cornu_train_on_batch(model, cornu_array(x(:, 1:1)), cornu_array(goal)))
  call refused(cornu_fit(model, cornu_array(x), cornu_array(y), 32, -1, losses), "epochs")
  call accepted(cornu_save(model, path))

  call cornu_free(model)
  call refused(cornu_save(model, path), "model is null")
  call cornu_free(model)

contains

  subroutine accepted(status)
    integer, intent(in) :: status
    if (status /= 0) error stop cornu_last_error()
  end subroutine

  subroutine refused(status, cause)
    integer, intent(in) :: status
    character(*), intent(in) :: cause
    if (status /= 1) error stop "no failure for: "//cause
    if (index(cornu_last_error(), cause) == 0) error stop "expected "//cause//" in: "//cornu_last_error()
  end subroutine

  subroutine expect(values, expected)
    real(real64), intent(in) :: values(:)
    integer, intent(in) :: expected(:)
    if (size(values) /= size(expected)) error stop "the number of values is wrong"
    if (.not. all(abs(values - expected) <= 0)) error stop "a value is wrong"
  end subroutine
end program
