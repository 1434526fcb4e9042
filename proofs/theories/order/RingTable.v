(** The plans of RingPlan.v, written out for the Rust to read.

    Model: each row has a number of slots, a number of tiles, and the plans of the cube core and of
    a vector core.

    Promise: Coq checks here that the rows are the plans that Ring.v speaks of, and
    fuzz/kit/tests/matmul/ring.rs checks that the real programs follow the rows. So a change to
    either side alone fails.

    Where it ends: the real programs are compared at these sizes only. *)

From Tileproof.Order Require Import Ring.

Notation Filled := 0 (only parsing).
Notation Freed := 1 (only parsing).

Example limit_is_current : counter_limit = 15.
Proof. reflexivity. Qed.

Definition table : list (nat * nat * list instruction * list instruction) := [
  (1, 0,
   [],
   []);
  (1, 1,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (1, 2,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (1, 3,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (2, 0,
   [],
   []);
  (2, 1,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (2, 2,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed)]);
  (2, 3,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (2, 5,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (4, 0,
   [],
   []);
  (4, 1,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (4, 3,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed)]);
  (4, 4,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed)]);
  (4, 5,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (4, 9,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (15, 0,
   [],
   []);
  (15, 1,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (15, 14,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Fixpipe (Write 4); On Fixpipe (Signal Filled);
    On Fixpipe (Write 5); On Fixpipe (Signal Filled);
    On Fixpipe (Write 6); On Fixpipe (Signal Filled);
    On Fixpipe (Write 7); On Fixpipe (Signal Filled);
    On Fixpipe (Write 8); On Fixpipe (Signal Filled);
    On Fixpipe (Write 9); On Fixpipe (Signal Filled);
    On Fixpipe (Write 10); On Fixpipe (Signal Filled);
    On Fixpipe (Write 11); On Fixpipe (Signal Filled);
    On Fixpipe (Write 12); On Fixpipe (Signal Filled);
    On Fixpipe (Write 13); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 4); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 5); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 6); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 7); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 8); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 9); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 10); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 11); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 12); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 13); On Mte2 (Signal Freed)]);
  (15, 15,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Fixpipe (Write 4); On Fixpipe (Signal Filled);
    On Fixpipe (Write 5); On Fixpipe (Signal Filled);
    On Fixpipe (Write 6); On Fixpipe (Signal Filled);
    On Fixpipe (Write 7); On Fixpipe (Signal Filled);
    On Fixpipe (Write 8); On Fixpipe (Signal Filled);
    On Fixpipe (Write 9); On Fixpipe (Signal Filled);
    On Fixpipe (Write 10); On Fixpipe (Signal Filled);
    On Fixpipe (Write 11); On Fixpipe (Signal Filled);
    On Fixpipe (Write 12); On Fixpipe (Signal Filled);
    On Fixpipe (Write 13); On Fixpipe (Signal Filled);
    On Fixpipe (Write 14); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 4); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 5); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 6); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 7); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 8); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 9); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 10); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 11); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 12); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 13); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 14); On Mte2 (Signal Freed)]);
  (15, 16,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Fixpipe (Write 4); On Fixpipe (Signal Filled);
    On Fixpipe (Write 5); On Fixpipe (Signal Filled);
    On Fixpipe (Write 6); On Fixpipe (Signal Filled);
    On Fixpipe (Write 7); On Fixpipe (Signal Filled);
    On Fixpipe (Write 8); On Fixpipe (Signal Filled);
    On Fixpipe (Write 9); On Fixpipe (Signal Filled);
    On Fixpipe (Write 10); On Fixpipe (Signal Filled);
    On Fixpipe (Write 11); On Fixpipe (Signal Filled);
    On Fixpipe (Write 12); On Fixpipe (Signal Filled);
    On Fixpipe (Write 13); On Fixpipe (Signal Filled);
    On Fixpipe (Write 14); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 4); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 5); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 6); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 7); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 8); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 9); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 10); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 11); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 12); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 13); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 14); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)]);
  (15, 31,
   [On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Fixpipe (Write 4); On Fixpipe (Signal Filled);
    On Fixpipe (Write 5); On Fixpipe (Signal Filled);
    On Fixpipe (Write 6); On Fixpipe (Signal Filled);
    On Fixpipe (Write 7); On Fixpipe (Signal Filled);
    On Fixpipe (Write 8); On Fixpipe (Signal Filled);
    On Fixpipe (Write 9); On Fixpipe (Signal Filled);
    On Fixpipe (Write 10); On Fixpipe (Signal Filled);
    On Fixpipe (Write 11); On Fixpipe (Signal Filled);
    On Fixpipe (Write 12); On Fixpipe (Signal Filled);
    On Fixpipe (Write 13); On Fixpipe (Signal Filled);
    On Fixpipe (Write 14); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 1); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 2); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 3); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 4); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 5); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 6); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 7); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 8); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 9); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 10); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 11); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 12); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 13); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 14); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Fixpipe (Write 0); On Fixpipe (Signal Filled);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed);
    On Scalar (Wait Freed); On Scalar (Wait Freed); On Scalar (Wait Freed)],
   [On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 4); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 5); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 6); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 7); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 8); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 9); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 10); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 11); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 12); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 13); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 14); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 1); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 2); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 3); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 4); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 5); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 6); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 7); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 8); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 9); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 10); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 11); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 12); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 13); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 14); On Mte2 (Signal Freed);
    On Scalar (Wait Filled); On Mte2 (Read 0); On Mte2 (Signal Freed)])
].

Definition row slots tiles :=
  (slots, tiles, cube_plan Filled Freed slots tiles, vector_plan Filled Freed slots tiles).

Example table_is_current : table = map (fun '(slots, tiles, _, _) => row slots tiles) table.
Proof. reflexivity. Qed.
