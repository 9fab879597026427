// Indexing by sizes and strides. The layout is torch's, since kernels take these as parameters.
#pragma once

#include <kerneljudge/basics.h>

#ifdef __CUDACC__
#define KJ_ANYWHERE __host__ __device__
#define KJ_ON_DEVICE __device__
#else
#define KJ_ANYWHERE
#define KJ_ON_DEVICE
#endif

namespace at {
inline namespace kerneljudge_at {

template <class T> struct DefaultPtrTraits { typedef T* PtrType; };
#ifdef __CUDACC__
template <class T> struct RestrictPtrTraits { typedef T* __restrict__ PtrType; };
#endif

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class TensorAccessor {
 public:
  typedef typename Traits<T>::PtrType PtrType;
  KJ_ANYWHERE TensorAccessor(PtrType data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}
  KJ_ANYWHERE Index size(Index dim) const { return sizes_[dim]; }
  KJ_ANYWHERE Index stride(Index dim) const { return strides_[dim]; }
  KJ_ANYWHERE PtrType data() { return data_; }

  using kj_Row = TensorAccessor<T, N - 1, Traits, Index>;
  KJ_ANYWHERE std::conditional_t<N == 1, T&, kj_Row> operator[](Index i) {
    if constexpr (N == 1) return data_[strides_[0] * i];
    else return kj_Row(data_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }
  KJ_ANYWHERE std::conditional_t<N == 1, const T&, const kj_Row> operator[](Index i) const {
    return const_cast<TensorAccessor&>(*this)[i];
  }

 private:
  PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  typedef typename Traits<T>::PtrType PtrType;
  GenericPackedTensorAccessor(PtrType data, const int64_t* sizes, const int64_t* strides) : data_(data) {
    for (size_t dim = 0; dim < N; ++dim) sizes_[dim] = sizes[dim], strides_[dim] = strides[dim];
  }
  KJ_ANYWHERE Index size(Index dim) const { return sizes_[dim]; }
  KJ_ANYWHERE Index stride(Index dim) const { return strides_[dim]; }
  KJ_ANYWHERE PtrType data() { return data_; }

  using kj_Row = TensorAccessor<T, N - 1, Traits, Index>;
  KJ_ON_DEVICE std::conditional_t<N == 1, T&, kj_Row> operator[](Index i) {
    if constexpr (N == 1) return data_[strides_[0] * i];
    else return kj_Row(data_ + strides_[0] * i, sizes_ + 1, strides_ + 1);
  }
  KJ_ON_DEVICE std::conditional_t<N == 1, const T&, const kj_Row> operator[](Index i) const {
    return const_cast<GenericPackedTensorAccessor&>(*this)[i];
  }

 private:
  PtrType data_;
  Index sizes_[N];
  Index strides_[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

}  // namespace kerneljudge_at
}  // namespace at
