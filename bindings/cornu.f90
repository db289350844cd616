! The C interface for Fortran 2018; c_interface.h describes each call. Compile this file with your program.
! Arrays keep their memory and have their axes reversed, so the samples are on the last: x(features, samples).
module cornu
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: cornu_model, cornu_array, cornu_load, cornu_free, cornu_predict, cornu_train_on_batch, cornu_fit, &
            cornu_save, cornu_last_error

  enum, bind(c)
    enumerator :: float32 = 1, float64, int32, int64
  end enum
  integer, parameter :: max_rank = 8

  type :: cornu_model
    type(c_ptr), private :: handle = c_null_ptr
  end type

  type, bind(c) :: cornu_array
    type(c_ptr) :: data
    integer(c_int32_t) :: dtype, rank
    integer(c_int64_t) :: shape(max_rank)
  end type

  ! cornu_array(x) describes a contiguous array that has the `target` attribute.
  interface cornu_array
    module procedure of_float32, of_float64, of_int32, of_int64
  end interface

  interface
    integer(c_int) function c_load(path, model) bind(c, name="cornu_load")
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: model
    end function
    subroutine c_free(model) bind(c, name="cornu_free")
      import
      type(c_ptr), value :: model
    end subroutine
    integer(c_int) function c_predict(model, x, y) bind(c, name="cornu_predict")
      import
      type(c_ptr), value :: model
      type(cornu_array) :: x, y
    end function
    integer(c_int) function c_train_on_batch(model, x, y, loss) bind(c, name="cornu_train_on_batch")
      import
      type(c_ptr), value :: model
      type(cornu_array) :: x, y
      real(c_double), optional :: loss
    end function
    integer(c_int) function c_fit(model, x, y, batch_size, epochs, losses) bind(c, name="cornu_fit")
      import
      type(c_ptr), value :: model
      type(cornu_array) :: x, y
      integer(c_int64_t), value :: batch_size, epochs
      real(c_double), optional :: losses(*)
    end function
    integer(c_int) function c_save(model, path) bind(c, name="cornu_save")
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: path(*)
    end function
    type(c_ptr) function c_last_error() bind(c, name="cornu_last_error")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Trailing blanks are no part of a path.
  integer function cornu_load(path, model)
    character(*), intent(in) :: path
    type(cornu_model), intent(out) :: model
    cornu_load = c_load(trim(path)//c_null_char, model%handle)
  end function

  subroutine cornu_free(model)
    type(cornu_model), intent(inout) :: model
    call c_free(model%handle)
    model%handle = c_null_ptr
  end subroutine

  integer function cornu_predict(model, x, y)
    type(cornu_model), intent(in) :: model
    type(cornu_array) :: x, y
    cornu_predict = c_predict(model%handle, x, y)
  end function

  integer function cornu_train_on_batch(model, x, y, loss)
    type(cornu_model), intent(in) :: model
    type(cornu_array) :: x, y
    real(c_double), intent(out), optional :: loss
    cornu_train_on_batch = c_train_on_batch(model%handle, x, y, loss)
  end function

  integer function cornu_fit(model, x, y, batch_size, epochs, losses)
    type(cornu_model), intent(in) :: model
    type(cornu_array) :: x, y
    integer, intent(in) :: batch_size, epochs
    real(c_double), allocatable, intent(out), optional :: losses(:)
    real(c_double), allocatable :: filled(:)
    allocate (filled(epochs))
    cornu_fit = c_fit(model%handle, x, y, int(batch_size, c_int64_t), int(epochs, c_int64_t), filled)
    if (cornu_fit == 0 .and. present(losses)) call move_alloc(filled, losses)
  end function

  integer function cornu_save(model, path)
    type(cornu_model), intent(in) :: model
    character(*), intent(in) :: path
    cornu_save = c_save(model%handle, trim(path)//c_null_char)
  end function

  function cornu_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
    allocate (character(size(letters)) :: message)
    message = transfer(letters, message)
  end function

  ! What can't be described, such as a section with gaps, is left for the library to refuse.
  type(cornu_array) function described(values, dtype, contiguous)
    type(*), target :: values(..)
    integer, intent(in) :: dtype
    logical, intent(in) :: contiguous
    described%data = c_null_ptr
    described%dtype = dtype
    described%rank = rank(values)
    described%shape = 0
    if (rank(values) <= max_rank) described%shape(rank(values):1:-1) = shape(values, c_int64_t)
    if (contiguous .and. size(values, kind=c_int64_t) > 0) described%data = c_loc(values)
  end function

  ! The arguments are pointers so that the compiler refuses an expression, or an array that is no target.
  type(cornu_array) function of_float32(values)
    real(c_float), pointer, intent(in) :: values(..)
    of_float32 = described(values, float32, is_contiguous(values))
  end function

  type(cornu_array) function of_float64(values)
    real(c_double), pointer, intent(in) :: values(..)
    of_float64 = described(values, float64, is_contiguous(values))
  end function

  type(cornu_array) function of_int32(values)
    integer(c_int32_t), pointer, intent(in) :: values(..)
    of_int32 = described(values, int32, is_contiguous(values))
  end function

  type(cornu_array) function of_int64(values)
    integer(c_int64_t), pointer, intent(in) :: values(..)
    of_int64 = described(values, int64, is_contiguous(values))
  end function
end module
