// RUN: braze-opt %s --split-input-file --verify-diagnostics

// A running sum would read what its own stage writes.
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  braze.stage over [8] {
    // expected-error @+1 {{cannot read a destination}}
    %0 = braze.load %y [d0] : tensor<8xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  %v = braze.subview %y [d0 + 4] : tensor<8xf32> -> tensor<4xf32>
  braze.stage over [4] {
    // expected-error @+1 {{cannot read a destination}}
    %0 = braze.load %v [d0] : tensor<4xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{reads after it writes}}
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    %1 = braze.load %x [d0] : tensor<8xf32>
    braze.yield
  }
}

// -----

// A scatter-add would.
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    %i = braze.cast %0 : (f32) -> i64
    braze.bind d 1 = %i below 8
    // expected-error @+1 {{cannot write where data says}}
    braze.store %0, %y [d1] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{writes one element from several positions}}
    braze.store %0, %y [0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{can write only a destination}}
    braze.store %0, %x [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{needs a coordinate for each axis}}
    braze.store %0, %y [d0, 0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  braze.stage over [8] {
    // expected-error @+1 {{needs a coordinate for each axis}}
    %0 = braze.load %x [] : tensor<8xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

// The terms of a fold may run in any order, or twice.
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  braze.stage over [8] {
    %s = braze.fold sum d 1 over [8] if [] : f32 {
      %0 = braze.load %x [d0] : tensor<8xf32>
      // expected-error @+1 {{expects parent op 'braze.stage'}}
      braze.store %0, %y [d0] if [] : tensor<8xf32>
      braze.yield %0 : f32
    }
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{expects parent op to be one of}}
  %0 = braze.load %x [0] : tensor<8xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{uses an index variable that is not declared}}
  braze.stage over [8] {
    %0 = braze.load %x [d1] : tensor<8xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{declares an index variable twice}}
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    %i = braze.cast %0 : (f32) -> i64
    braze.bind d 0 = %i below 8
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{needs a shape of positive extents}}
  braze.stage over [8, 0] {
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{needs an order that lists each axis once}}
  braze.stage over [8] order [1] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{needs a tile and an origin along each axis}}
  braze.stage over [8] tile [4, 4] at [0] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.store %0, %y [d0] if [] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{must give a tensor of its shape}}
  %t = braze.stage over [8] -> tensor<4xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{must end by yielding a value for each of its results}}
  %t = braze.stage over [8] -> tensor<8xf64> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{must either give a tensor or store}}
  braze.stage over [8] {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{must write into a destination of its tensor's type}}
  %t = braze.stage over [8] into %x : tensor<8xf32> -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{needs a grid of positive extents}}
  braze.kernel grid [0] cycles 0 bytes 0 {
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{must end by yielding a value for each of its results}}
  %r = braze.kernel grid [2] cycles 0 bytes 0 -> tensor<8xf32> {
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{may hold only stages}}
  braze.kernel grid [2] cycles 0 bytes 0 {
    %c = braze.constant 0.0 : f32
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{may yield only the tensors of its own stages}}
  %r = braze.kernel grid [2] cycles 0 bytes 0 -> tensor<8xf32> {
    braze.yield %x : tensor<8xf32>
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{has a stage without an order or a tile}}
  braze.kernel grid [2] cycles 0 bytes 0 {
    braze.stage over [8] {
      %0 = braze.load %x [d0] : tensor<8xf32>
      braze.store %0, %y [d0] if [] : tensor<8xf32>
      braze.yield
    }
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{uses an axis that the grid lacks}}
  braze.kernel grid [2] cycles 0 bytes 0 {
    braze.stage over [8] order [0] tile [4] at [d1 * 4] {
      %0 = braze.load %x [d0] : tensor<8xf32>
      braze.store %0, %y [d0] if [] : tensor<8xf32>
      braze.yield
    }
    braze.yield
  }
}

// -----

// Two threads would write one element.
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{overlap or leave gaps}}
  braze.kernel grid [2] cycles 0 bytes 0 {
    braze.stage over [8] order [0] tile [5] at [d0 * 3] {
      %0 = braze.load %x [d0] : tensor<8xf32>
      braze.store %0, %y [d0] if [] : tensor<8xf32>
      braze.yield
    }
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{overlap or leave gaps}}
  %r = braze.kernel grid [2] cycles 0 bytes 0 -> tensor<8xf32> {
    %t = braze.stage over [8] order [0] tile [3] at [d0 * 3] -> tensor<8xf32> {
      %0 = braze.load %x [d0] : tensor<8xf32>
      braze.yield %0 : f32
    }
    braze.yield %t : tensor<8xf32>
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %y = braze.destination "y" : tensor<8xf32>
  // expected-error @+1 {{must yield each stage that writes into a destination}}
  braze.kernel grid [2] cycles 0 bytes 0 {
    %t = braze.stage over [8] order [0] tile [4] at [d0 * 4] into %y : tensor<8xf32> -> tensor<8xf32> {
      %0 = braze.load %x [d0] : tensor<8xf32>
      braze.yield %0 : f32
    }
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{may overwrite input 0 before it is read}}
  %y = braze.destination "y" overwrites [0] : tensor<8xf32>
  braze.kernel grid [2] cycles 0 bytes 0 {
    braze.stage over [8] order [0] tile [4] at [d0 * 4] in_place {
      %0 = braze.load %x [7 - d0] : tensor<8xf32>
      braze.store %0, %y [d0] if [] : tensor<8xf32>
      braze.yield
    }
    braze.yield
  }
}

// -----

// Its tail could run a position twice.
braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{overwrites input 0 in a stage that is not in_place}}
  %y = braze.destination "y" overwrites [0] : tensor<8xf32>
  braze.kernel grid [2] cycles 0 bytes 0 {
    braze.stage over [8] order [0] tile [4] at [d0 * 4] {
      %0 = braze.load %x [d0] : tensor<8xf32>
      braze.store %0, %y [d0] if [] : tensor<8xf32>
      braze.yield
    }
    braze.yield
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{must list the positions of inputs, ascending}}
  %y = braze.destination "y" overwrites [1] : tensor<8xf32>
}

// -----

braze.graph version 1 {
  // expected-error @+1 {{needs a layout of one offset}}
  %y = braze.destination "y" layout [d0, d0] : tensor<8xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{types f32 and i32 differ}}
  %v = braze.subview %x [d0] : tensor<8xf32> -> tensor<8xi32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  // expected-error @+1 {{coordinate}}
  %v = braze.subview %x [d0, d0] : tensor<8xf32> -> tensor<8xf32>
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{needs a shape of positive extents}}
    %s = braze.fold sum d 1 over [0] if [] : f32 {
      braze.yield %0 : f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{must carry as many values as its combiner joins}}
    %s = braze.fold argmax d 1 over [8] if [] : f32 {
      braze.yield %0 : f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{needs positions of i32 or i64}}
    %s:2 = braze.fold argmax d 1 over [8] if [] : f32, f32 {
      braze.yield %0, %0 : f32, f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{must end by yielding a value for each of its results}}
    %s = braze.fold sum d 1 over [8] if [] : f64 {
      braze.yield %0 : f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{needs one selector}}
    %s = braze.switch [d0, d0] from [0] : f32 {
      braze.yield %0 : f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{needs an ascending start for each arm}}
    %s = braze.switch [d0] from [0, 4] : f32 {
      braze.yield %0 : f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    %0 = braze.load %x [d0] : tensor<8xf32>
    // expected-error @+1 {{must end by yielding a value for each of its results}}
    %s = braze.switch [d0] from [0] : f64 {
      braze.yield %0 : f32
    }
    braze.yield %0 : f32
  }
}

// -----

braze.graph version 1 {
  %x = braze.input "x" : tensor<8xf32>
  %t = braze.stage over [8] -> tensor<8xf32> {
    // expected-error @+1 {{contracts, so it must be alone in its stage, and multiply two loads}}
    %s = braze.fold sum d 1 over [8] contracts if [] : f32 {
      %0 = braze.load %x [d1] : tensor<8xf32>
      braze.yield %0 : f32
    }
    braze.yield %s : f32
  }
}
