#pragma once

#include "base/wire.h"
#include "sched/model/values/quantity.h"
