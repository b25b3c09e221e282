include "ir/graph_ops.td"
include "ir/elementwise_ops.td"
include "ir/primitive_ops.td"
include "ir/kernel_ops.td"
