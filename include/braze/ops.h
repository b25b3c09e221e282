// Every operation on an `Expr`.
#pragma once

#include <braze/ops/activations.h>
#include <braze/ops/audio.h>
#include <braze/ops/axes.h>
#include <braze/ops/contractions.h>
#include <braze/ops/elementwise.h>
#include <braze/ops/gather.h>
#include <braze/ops/loops.h>
#include <braze/ops/normalization.h>
#include <braze/ops/padding.h>
#include <braze/ops/pooling.h>
#include <braze/ops/quantization.h>
#include <braze/ops/random.h>
#include <braze/ops/recurrent.h>
#include <braze/ops/reductions.h>
#include <braze/ops/reindex.h>
#include <braze/ops/resize.h>
#include <braze/ops/sampling.h>
#include <braze/ops/selection.h>
#include <braze/ops/updates.h>
#include <braze/ops/views.h>
