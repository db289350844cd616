#include "tests/core/fuzz/builder.h"

#include <algorithm>
#include <numeric>

namespace cornu::testing {

using ir::Op;

/// The shape with axes split, merged, added or dropped, or with its factors dealt out anew.
Shape GraphBuilder::regrouped(const Shape& shape) {
  Ints dims = shape.dims();
  for (int64_t edits = dice_.between(1, 3); edits > 0; --edits) {
    const int64_t rank = std::ssize(dims);
    if (rank == 0 || (rank < 5 && dice_.one_in(5))) {
      dims.insert(dims.begin() + dice_.between(0, rank), 1);
    } else if (rank >= 5 || (rank > 1 && dice_.one_in(2))) {
      const int64_t axis = dice_.below(rank - 1);
      dims[axis] *= dims[axis + 1];
      dims.erase(dims.begin() + axis + 1);
    } else {
      const int64_t axis = dice_.below(rank);
      Ints factors;
      for (int64_t factor = 2; factor * factor <= dims[axis]; ++factor) {
        if (dims[axis] % factor == 0) factors.insert(factors.end(), {factor, dims[axis] / factor});
      }
      if (factors.empty()) continue;
      const int64_t factor = dice_.among(factors);
      dims[axis] /= factor;
      dims.insert(dims.begin() + axis, factor);
    }
  }
  return dims;
}

Item GraphBuilder::strided(const Item& x, bool pad) {
  Ints start;
  Ints steps;
  Ints dims;
  for (const int64_t size : x.shape()) {
    const bool whole = size == 0 || dice_.one_in(2);
    const int64_t step = whole || !dice_.one_in(3) ? 1 : dice_.between(2, 3);
    const int64_t first = whole ? 0 : dice_.below(pad ? 3 : (size + 2) / 3);
    const int64_t spare = whole ? 0 : dice_.below(2);
    start.push_back(first);
    steps.push_back(step);
    const int64_t reachable = (size - first + step - 1) / step;
    const int64_t least = dice_.one_in(8) ? 0 : std::min<int64_t>(size, 1);
    dims.push_back(pad ? first + ((size - 1) * step) + 1 + spare : std::max(reachable - spare, least));
  }
  if (!fits(dims)) return x;
  return x.moved(ir::apply(pad ? Op::Pad : Op::Slice, {x.tensor}, ir::attr::Strided{start, steps, dims}));
}

void GraphBuilder::view() {
  const Item x = pick();
  const int64_t rank = x.shape().rank();
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  switch (dice_.below(9)) {
    case 0:
    case 1:
      for (int64_t i = 1; i < rank; ++i) std::swap(axes[i], axes[dice_.between(0, i)]);
      keep(x.moved(prim::transpose(x.tensor, axes)));
      break;
    case 2:
      std::erase_if(axes, [&](int64_t) { return dice_.one_in(2); });
      keep(x.moved(ir::apply(Op::Reverse, {x.tensor}, ir::attr::Axes{axes})));
      break;
    case 3: keep(strided(x, false)); break;
    case 4: keep(strided(x, true)); break;
    case 5: {
      Ints dims = x.shape().dims();
      if (rank < 4 && dice_.one_in(2)) dims.insert(dims.begin(), 1);
      for (int64_t& dim : dims) dim = dim == 1 ? dice_.between(1, 5) : dim;
      keep(x.moved(fits(dims) ? prim::broadcast(x.tensor, dims) : x.tensor));
      break;
    }
    default: keep(x.moved(prim::reshape(x.tensor, regrouped(x.shape()))));
  }
}

void GraphBuilder::join_or_split() {
  const Item x = pick();
  if (x.shape().rank() == 0) return;
  const int64_t axis = dice_.below(x.shape().rank());
  const int64_t size = x.shape()[axis];
  if (dice_.one_in(3) || !fits({3 * x.tensor.numel()})) {
    const int64_t cut = dice_.between(0, size);
    for (const Tensor& piece :
         apply(ir::primitive(Op::Split), {&x.tensor, 1}, ir::attr::Pieces{axis, {cut, size - cut}})) {
      keep(x.moved(piece));
    }
    return;
  }
  Item whole = x;
  Tensors pieces{x.tensor};
  for (int64_t k = dice_.between(1, 2); k > 0; --k) {
    const Shape shape = x.shape().with(axis, dice_.one_in(2) ? size : dice_.between(0, size));
    const Item piece = fit(partner(shape), shape);
    whole.bound = std::max(whole.bound, piece.bound);
    whole.exact = whole.exact && piece.exact;
    pieces.insert(pieces.begin() + dice_.between(0, std::ssize(pieces)), piece.tensor);
  }
  keep(whole.moved(prim::concat(pieces, axis)));
}

void GraphBuilder::index() {
  const Item x = pick();
  if (x.shape().rank() == 0 || x.tensor.numel() == 0) return;
  const int64_t axis = dice_.below(x.shape().rank());
  const int64_t batch = Shape(Ints(x.shape().begin(), x.shape().begin() + axis)).numel();
  const int64_t rows = x.shape()[axis];
  const int64_t others = dice_.between(1, rows);
  const Tensor cube = prim::reshape(x.tensor, {batch, rows, x.tensor.numel() / batch / rows});
  const bool gathers = dice_.one_in(2);
  const Shape index_shape{batch, gathers ? others : rows};

  Tensor indices;
  if (gathers && dice_.one_in(2)) {
    const Tensor keys = decisive(fit(pick(), {batch, rows})).tensor;
    indices = dice_.one_in(2) ? prim::slice(ir::apply(Op::ArgSort, {keys}), 1, 0, others)
                              : prim::broadcast(prim::reshape(ir::apply(Op::ArgMax, {keys}), {batch, 1}), index_shape);
  } else {
    // Random bits modulo one more than the range, so that some are outside it.
    const Tensor key = Tensor::scalar(static_cast<double>(dice_.below(1000)), DType::Int32);
    const Tensor bits = ir::apply(Op::Threefry, {key, key, prim::iota(index_shape.numel())});
    const Tensor range = prim::scalar(static_cast<double>((gathers ? rows : others) + 1), bits);
    indices = prim::reshape(prim::sub(bits, prim::mul(prim::div(bits, range), range)), index_shape);
  }
  if (dice_.one_in(3)) indices = prim::cast(indices, DType::Int64);

  const Shape shape = x.shape().with(axis, others);
  if (gathers) {
    keep(x.moved(prim::reshape(ir::apply(Op::Gather, {cube, indices}), shape)));
  } else {
    const ir::attr::Result result{{cube.shape().with(1, others), recipe_.dtype}};
    keep({prim::reshape(ir::apply(Op::ScatterAdd, {cube, indices}, result), shape),
          x.bound * static_cast<double>(rows)});
  }
}

}  // namespace cornu::testing
