// torch's own header of this name includes extension.h whenever load_inline builds.
#pragma once

#include <torch/extension.h>
