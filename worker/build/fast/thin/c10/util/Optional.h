#pragma once

#include <kerneljudge/basics.h>
