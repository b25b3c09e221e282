// RUN: braze-opt %s --split-input-file --verify-diagnostics

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  %n = braze.input "n" : tensor<4xi32>
  // expected-error @+1 {{types f32 and i32 differ}}
  %y = braze.add %x, %n : (tensor<4xf32>, tensor<4xi32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  %m = braze.input "m" : tensor<2x3xf32>
  // expected-error @+1 {{shape [4] does not broadcast to [2, 3]}}
  %y = braze.add %x, %m : (tensor<4xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
}

// -----

braze.graph version 1 {
  %s = braze.input "s" : tensor<f32>
  // expected-error @+1 {{gives f32 [], not f32 [4]}}
  %y = braze.neg %s : (tensor<f32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %s = braze.input "s" : tensor<f32>
  // expected-error @+1 {{mixes tensors and scalars}}
  %y = braze.neg %s : (tensor<f32>) -> f32
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{gives bool [4], not f32 [4]}}
  %y = braze.less %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{expected bool, not f32}}
  %y = braze.where %x, %x, %x : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %n = braze.input "n" : tensor<4xi32>
  // expected-error @+1 {{expected a float type, not i32}}
  %y = braze.activation "gelu" %n : tensor<4xi32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{names no function that braze knows}}
  %y = braze.activation "swish" %x : tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{needs an f64 for gamma}}
  %y = braze.activation "selu" %x with {alpha = 1.0, gamma = 2} : tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{has 1 parameters; expected 0}}
  %y = braze.activation "relu" %x with {slope = 1.0} : tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{alpha is 0}}
  %y = braze.activation "celu" %x with {alpha = 0.0} : tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{gives f16 [4], not f16 [5]}}
  %y = braze.carry %x : tensor<4xf32> -> tensor<5xf16>
}

// -----

braze.graph version 1 {
  // expected-error @+1 {{needs dense elements}}
  %y = braze.constant sparse<[[0]], [1.0]> : tensor<4xf32>
}

// -----

braze.graph version 1 {
  %m = braze.input "m" : tensor<2x3xf32>
  // expected-error @+1 {{the map gives 1 coordinates; expected 2}}
  %y = braze.reindex %m [d0] : tensor<2x3xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{the map uses axis 1}}
  %y = braze.reindex %x [d1] : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{can pass the limit of 2^56}}
  %y = braze.reindex %x [(d0 * 4611686018427387904) mod 3] : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{needs a fill of rank 0}}
  %y = braze.reindex %x [d0] else %x : tensor<4xf32> : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %e = braze.input "e" : tensor<0xf32>
  // expected-error @+1 {{needs a fill to read an empty tensor}}
  %y = braze.reindex %e [d0] : tensor<0xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %m = braze.input "m" : tensor<2x3xf32>
  // expected-error @+1 {{[1, 0] are not ascending axes}}
  %y = braze.reduce sum %m over [1, 0] : tensor<2x3xf32> -> tensor<f32>
}

// -----

braze.graph version 1 {
  %b = braze.input "b" : tensor<4xi1>
  // expected-error @+1 {{expected a float or integer type, not bool}}
  %y = braze.reduce sum %b over [0] : tensor<4xi1> -> tensor<i1>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{shape [4] has no axis 1}}
  %y = braze.concat %x, %x along 1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{gives f32 [8], not f32 [4]}}
  %y = braze.concat %x, %x along 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  // expected-error @+1 {{gives i64}}
  %y = braze.iota [d0] : tensor<4xi32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  %n = braze.input "n" : tensor<4xi32>
  // expected-error @+1 {{needs i64 indices}}
  %y = braze.gather %x [d1] by %n below 4 : (tensor<4xf32>, tensor<4xi32>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  %i = braze.input "i" : tensor<4xi64>
  // expected-error @+1 {{cannot read from nothing}}
  %y = braze.gather %x [d1] by %i below 0 : (tensor<4xf32>, tensor<4xi64>) -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{cannot be shown to be one-to-one}}
  %y = braze.scatter %x to [d0 floordiv 2] : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{needs a fill in constant mode}}
  %y = braze.pad constant %x begin [1] end [0] : tensor<4xf32> -> tensor<5xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{gives f32 [6], not f32 [4]}}
  %y = braze.pad edge %x begin [1] end [1] : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{strides [0] has the value 0}}
  %y = braze.max_pool %x kernel [2] strides [0] padding VALID : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{gives f32 [3], not f32 [4]}}
  %y = braze.avg_pool %x kernel [2] padding VALID : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{p is 0}}
  %y = braze.lp_pool %x kernel [1] padding VALID {p = 0.0} : tensor<4xf32> -> tensor<4xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4xf32>
  // expected-error @+1 {{can only be an output}}
  %y = braze.scatter %x to [d0] : tensor<4xf32> -> tensor<4xf32>
  %z = braze.activation "relu" %y : tensor<4xf32>
}

// -----

// expected-error @+1 {{has format version 2; this braze reads version 1}}
braze.graph version 2 {
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<4x0xf32>
  // expected-error @+1 {{has no element to choose}}
  %y = braze.reduce argmax %x over [1] : tensor<4x0xf32> -> tensor<4xi64>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<0xf32>
  // expected-error @+1 {{reads an empty tensor}}
  %y = braze.contract %x [d0], %x [d1] over [3] : (tensor<0xf32>, tensor<0xf32>) -> tensor<2xf32>
}
