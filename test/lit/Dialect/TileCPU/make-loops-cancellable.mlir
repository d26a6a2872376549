// RUN: tile-opt %s --tile-make-loops-cancellable | FileCheck %s

// CHECK-LABEL: @checks_at_the_start_of_each_loop_body
// CHECK-NEXT: scf.forall
// CHECK-NEXT: tile.check_cancelled
// CHECK-NEXT: scf.for
// CHECK-NEXT: tile.check_cancelled
// CHECK-NEXT: tile.print
func.func @checks_at_the_start_of_each_loop_body(%n: index, %value: i64) {
  scf.forall (%i) in (%n) {
    scf.for %j = %i to %n step %n {
      tile.print %value
    }
  }
  return
}

// CHECK-LABEL: @checks_in_the_body_of_a_while_loop
// CHECK-NEXT: scf.while
// CHECK-NEXT: scf.condition
// CHECK-NEXT: } do {
// CHECK-NEXT: tile.check_cancelled
func.func @checks_in_the_body_of_a_while_loop(%condition: i1) {
  scf.while : () -> () {
    scf.condition(%condition)
  } do {
    scf.yield
  }
  return
}

// CHECK-LABEL: @does_not_check_in_a_branch
// CHECK-NOT: tile.check_cancelled
func.func @does_not_check_in_a_branch(%condition: i1, %value: i64) {
  scf.if %condition {
    tile.print %value
  }
  return
}
