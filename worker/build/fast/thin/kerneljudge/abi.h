// What the thin headers ask of the bridge. It names no type of torch's, so both sides can include it.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace kerneljudge {

// The bytes of a real at::Tensor.
struct Handle {
  void* impl;
};

struct Place {
  int8_t type;
  int8_t index;
};

struct Extent {
  const int64_t* values;
  size_t count;
};

enum class Kind : int8_t {
  None, Tensor, Bool, Char, Int32, Int64, UInt32, UInt64, Real, Text, Ints, Dtype, TypeMeta, Device, DeviceType,
  Characters, Tensors, Values
};

struct Span {
  const void* first;
  size_t count;
};

// An argument or a result of an operator or of a bound function, or a part of an error message.
struct Value {
  Kind kind;
  union {
    int64_t integer;
    double real;
    const char* text;
    Handle* tensor;
    Extent ints;
    Place place;
    Span span;  // Of Characters, Tensors or Values.
  };
};

Handle undefined();
Handle share(const Handle&);
void release(Handle&);

enum class Property { Defined, Dim, Numel, Floating, Dtype, ElementSize, StorageOffset };
int64_t property(const Handle&, Property);
bool is_contiguous(const Handle&, int memory_format);
Extent sizes(const Handle&);
Extent strides(const Handle&);
int64_t size(const Handle&, int64_t dim);
int64_t stride(const Handle&, int64_t dim);
Place place(const Handle&);
Place place(const char* name);
void* data(const Handle&);
void* data(const Handle&, int dtype);
Value item(const Handle&, int dtype);

// These call any operator through torch's dispatcher. Arguments left out take the defaults of its schema.
struct Operator {
  const char* name;
  const char* overload;
};
Handle call(Operator, const Value* arguments, size_t count);
// Hands over each result in turn, and each tensor of a list.
void call(Operator, const Value* arguments, size_t count, void (*take)(void* into, const Value&), void* into);
// As the factories of namespace torch do: past autograd, and giving a new leaf.
Handle call_factory(Operator, const Value* arguments, size_t count);

enum class Data { Number, Braces, Array };
Handle tensor_of(Data, int type, Span values, Value dtype, Value device, Value memory_format);
Handle from_blob(void* memory, Extent sizes, const Extent* strides, Value dtype, Value device);

void* enter_device(Place);
void leave_device(void* guard);

enum class Error { Runtime, Index, Value, Type, NotImplemented };
[[noreturn]] void fail(Error, const Value* words, size_t count);

enum class Returns { Nothing, One, List, Tuple };
enum class Holder : int8_t { Plain, Optional, Vector };
struct Parameter {
  Kind kind;
  Holder holder;
};
struct Keyword {
  const char* name;
  bool has_default;
  Value default_value;
};

struct Binding {
  const char* name;
  const char* doc;
  const Parameter* parameters;
  size_t count;
  const Keyword* keywords;  // One for each parameter, or null. They last only while bind runs.
  Returns returns;
  bool handles_torch_errors;
  void (*function)();
  void (*invoke)(void (*function)(), Value* arguments, void* results);
};
void bind(void* module, const Binding&);
void add_result(void* results, const Value&);
void* define_module(const char* name, void (*fill)(void* module));

}  // namespace kerneljudge
#pragma GCC visibility pop
