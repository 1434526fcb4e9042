(** Small programs with what Machine.v says of them, written out for the Rust to read.

    Model: each row has the streams of a program, whether it hangs when queues hold one instruction,
    and the pairs of [Work] that can be in flight together when queues are unlimited.

    Promise: every row is right about all schedules ([table_is_exact]), and
    fuzz/kit/tests/theory.rs demands the same answers of the checker and of the explorer. So the
    rules here and those in the Rust cannot drift apart on these programs.

    Where it ends: it is a sample, not a proof that the Rust has these rules. *)

From Tileproof.Order Require Import Ending Races.

(** Core n sets flags 2n and 2n + 1. Cores 0 and 1 both set flag 6. *)
Definition launch_of code : program :=
  {| streams := code;
     is_serial := fun _ pipe => (pipe =? Scalar) || (pipe =? 3);
     setters := fun flag => if flag =? 6 then [0; 1] else [flag / 2] |}.

Definition ends P t := everywhere P (fun c i => has t (ending P c i)).

Fixpoint pairs_of (work : list (nat * nat)) : list (nat * nat * nat * nat) :=
  match work with
  | [] => []
  | (c, i) :: rest => map (fun '(d, j) => (c, i, d, j)) rest ++ pairs_of rest
  end.

Definition pairs P := pairs_of (filter (fun '(c, i) => does P c Work i) (places P)).

Definition meet P '(c, i, d, j) : bool :=
  let t := without P unlimited [ending P c i; ending P d j] in
  has t (Start c i) && negb (has t (ending P c i))
  && (has t (Start d j) && negb (has t (ending P d j))).

Definition row : Type := list (list instruction) * bool * list (nat * nat * nat * nat).

Definition table : list row := [
  ([[On 3 (Wait 1); On 0 Work; On 0 (Signal 1); On 0 Work; On 0 (Signal 1); On 3 (Wait 1)];
    [On 1 (Signal 3); On 0 (Wait 3); On 1 Work; On 1 Drain; On 1 Work; On 0 (Join [1])];
    [On 2 (Wait 3); On 2 Work]],
   false,
   [(0, 1, 1, 2); (0, 1, 1, 4); (0, 1, 2, 1); (0, 3, 1, 2); (0, 3, 1, 4); (0, 3, 2, 1);
    (1, 2, 2, 1); (1, 4, 2, 1)]);
  ([[On 1 (Wait 3); On 1 Work; On 0 (Signal 1); On 1 Work; On 1 (Signal 6)];
    [On 3 Work; On 3 (Signal 3); On 2 (Wait 3); On 2 Work; On 3 (Signal 6)];
    [On 2 (Wait 1); On 2 Work; On 3 (Wait 6)]],
   false,
   [(0, 1, 0, 3); (0, 1, 1, 3); (0, 1, 2, 1); (0, 3, 1, 3); (0, 3, 2, 1); (1, 0, 2, 1);
    (1, 3, 2, 1)]);
  ([[On 1 (Signal 0); On 1 (Signal 0); On 1 Work; On 1 (Signal 1); On 2 (Wait 6); On 1 Work;
     On 1 (Signal 6)];
    [On 2 (Wait 0); On 2 Work; On 2 (Wait 0); On 2 Work; On 2 (Wait 1); On 2 Work;
     On 3 (Wait 6); On 1 (Signal 6)]],
   false,
   [(0, 2, 0, 5); (0, 2, 1, 1); (0, 2, 1, 3); (0, 5, 1, 1); (0, 5, 1, 3); (0, 5, 1, 5);
    (1, 1, 1, 3); (1, 1, 1, 5); (1, 3, 1, 5)]);
  ([[On 0 Work; On 2 Work; On 2 Work; On 2 (Signal 0); On 0 Work; On 0 (Signal 6);
     On 2 (Signal 0); On 0 (Signal 6)];
    [On 0 (Wait 0); On 0 Work; On 1 (Signal 6); On 0 (Wait 6); On 0 (Wait 0); On 1 (Signal 6);
     On 0 (Wait 6)]],
   false,
   [(0, 1, 0, 2); (0, 1, 0, 4); (0, 2, 0, 4); (0, 4, 1, 1)]);
  ([[On 3 Work; On 0 (Wait 3); On 0 Work; On 3 Work; On 3 (Signal 1); On 3 (Wait 1);
     On 0 (Signal 6); On 2 (Wait 6)];
    [On 1 (Signal 3); On 2 (Wait 3); On 2 Work; On 0 Work; On 0 (Signal 6); On 0 (Wait 6)]],
   false,
   [(0, 0, 0, 2); (0, 0, 1, 2); (0, 0, 1, 3); (0, 2, 1, 2); (0, 2, 1, 3); (0, 3, 1, 2);
    (0, 3, 1, 3); (1, 2, 1, 3)]);
  ([[On 2 (Wait 6); On 3 Work; On 3 (Signal 6); On 3 (Signal 6); On 2 (Wait 6)];
    [On 1 Work; On 1 (Signal 3); On 0 (Wait 3); On 0 Work; On 2 Work; On 0 (Join [2]);
     On 2 Work; On 2 (Signal 6); On 2 (Signal 6)]],
   false,
   [(0, 1, 1, 0); (0, 1, 1, 3); (0, 1, 1, 4); (0, 1, 1, 6)]);
  ([[On 0 Work; On 0 (Signal 6); On 3 (Wait 6)];
    [On 2 (Wait 5); On 2 Work; On 2 (Signal 2); On 1 (Signal 6); On 3 (Wait 6); On 3 Work;
     On 1 Work; On 1 Drain];
    [On 1 Work; On 1 (Signal 5); On 2 (Wait 2)]],
   false,
   [(0, 0, 1, 1); (0, 0, 1, 6); (0, 0, 2, 0); (1, 1, 1, 5); (1, 1, 1, 6); (1, 5, 1, 6);
    (1, 5, 2, 0); (1, 6, 2, 0)]);
  ([[On 3 Work; On 3 (Signal 0); On 1 (Wait 3); On 1 Work; On 2 (Signal 6)];
    [On 2 Work; On 0 (Join [2; 3]); On 3 (Wait 0); On 3 Work; On 1 Work; On 1 (Signal 3);
     On 1 (Wait 3); On 2 (Signal 6); On 2 (Wait 6)]],
   false,
   [(0, 0, 0, 3); (0, 0, 1, 0); (0, 0, 1, 4); (0, 3, 1, 3); (1, 3, 1, 4)]);
  ([[On 1 Work; On 1 (Signal 0); On 0 (Wait 0); On 1 Work; On 1 (Signal 0); On 0 (Wait 0);
     On 0 Work; On 2 (Signal 1); On 3 (Wait 1); On 3 Work; On 3 (Wait 1); On 2 (Signal 1);
     On 2 Work]],
   false,
   [(0, 9, 0, 12)]);
  ([[On 0 Work; On 0 (Signal 6); On 1 (Wait 6); On 1 Work; On 0 (Signal 6); On 1 (Wait 6)];
    [On 3 Work; On 3 Work; On 3 (Signal 6); On 2 (Wait 6); On 2 Work; On 3 (Signal 6);
     On 2 (Wait 6)]],
   false,
   [(0, 0, 1, 0); (0, 0, 1, 1); (0, 3, 1, 4)]);
  ([[On 2 (Signal 1); On 0 (Signal 6); On 1 (Wait 6); On 1 Work];
    [On 1 Work; On 1 Drain; On 1 Work; On 2 Work; On 2 (Signal 3); On 1 (Wait 3); On 1 Work;
     On 2 (Wait 1); On 3 (Signal 6)]],
   false,
   [(0, 3, 1, 0); (0, 3, 1, 2); (0, 3, 1, 3); (0, 3, 1, 6); (1, 0, 1, 3); (1, 2, 1, 3);
    (1, 2, 1, 6)]);
  ([[On 1 (Signal 6); On 1 (Signal 6)];
    [On 2 Work; On 2 (Signal 6); On 2 (Wait 6); On 2 Work; On 1 (Signal 3); On 2 (Signal 6);
     On 2 (Wait 6)];
    [On 2 (Wait 6); On 2 Work; On 2 Work; On 0 (Join [2]); On 2 (Wait 3); On 2 Work;
     On 2 (Wait 6)]],
   false,
   [(1, 3, 2, 1); (1, 3, 2, 2); (1, 3, 2, 5); (2, 1, 2, 2)]);
  ([[On 0 (Wait 3); On 0 Work; On 2 Work; On 2 Drain; On 2 Work; On 1 Work; On 2 (Wait 6);
     On 1 (Signal 6); On 0 (Wait 3)];
    [On 0 Work; On 0 (Signal 3); On 2 (Wait 6); On 3 (Signal 6); On 0 (Signal 3)]],
   false,
   [(0, 2, 0, 5); (0, 4, 0, 5)]);
  ([[On 3 (Wait 3); On 3 Work; On 3 (Wait 3); On 3 Work; On 2 (Signal 0); On 1 (Wait 0)];
    [On 0 Work; On 0 (Signal 3); On 0 Work; On 0 (Signal 3)];
    [On 2 (Wait 3); On 2 Work; On 2 (Wait 3); On 0 (Join [2; 3]); On 1 (Wait 0)]],
   false,
   [(0, 1, 1, 2); (0, 1, 2, 1); (0, 3, 2, 1); (1, 2, 2, 1)]);
  ([[On 0 Work; On 0 (Signal 0); On 1 (Wait 0); On 0 Work; On 0 (Signal 0); On 1 (Wait 0);
     On 2 (Signal 6)];
    [On 1 (Wait 0); On 1 Work; On 1 Work; On 1 (Wait 0); On 1 Work; On 1 (Signal 6);
     On 2 (Wait 6)]],
   false,
   [(0, 3, 1, 1); (0, 3, 1, 2); (1, 1, 1, 2); (1, 1, 1, 4); (1, 2, 1, 4)]);
  ([[On 2 Work; On 2 (Signal 0); On 1 (Wait 0); On 1 Work; On 2 Work; On 0 (Wait 2);
     On 1 (Signal 1); On 0 (Wait 1); On 0 Work];
    [On 3 (Signal 2); On 1 (Wait 2); On 1 Work; On 2 (Wait 1)]],
   false,
   [(0, 0, 0, 4); (0, 0, 1, 2); (0, 3, 0, 4); (0, 3, 1, 2); (0, 4, 0, 8); (0, 4, 1, 2);
    (0, 8, 1, 2)]);
  ([[On 3 (Signal 6); On 1 (Signal 0)];
    [On 0 Work; On 0 (Signal 6); On 1 (Wait 6); On 1 Work; On 2 Work; On 2 Drain; On 2 Work;
     On 1 Work; On 0 (Join [1]); On 1 Drain; On 2 (Wait 0)]],
   false,
   [(1, 3, 1, 4); (1, 3, 1, 6); (1, 3, 1, 7); (1, 4, 1, 7); (1, 6, 1, 7)]);
  ([[On 2 Work; On 2 (Signal 1); On 1 (Wait 1); On 1 Work; On 2 (Signal 6)];
    [On 1 (Wait 5); On 1 Work; On 3 Work; On 1 (Signal 6)];
    [On 2 Work; On 2 (Signal 5); On 1 Drain; On 2 (Wait 6)]],
   false,
   [(0, 0, 1, 1); (0, 0, 1, 2); (0, 0, 2, 0); (0, 3, 1, 1); (0, 3, 1, 2); (0, 3, 2, 0);
    (1, 1, 1, 2); (1, 2, 2, 0)]);
  ([[On 2 (Wait 2); On 2 Work; On 2 (Wait 0); On 0 Work; On 0 (Signal 0); On 3 Work;
     On 0 (Signal 6)];
    [On 1 (Signal 2); On 1 (Wait 2); On 2 (Signal 6); On 0 (Wait 6); On 0 Work; On 2 Work;
     On 0 (Join [2; 3])]],
   false,
   [(0, 1, 0, 3); (0, 1, 0, 5); (0, 1, 1, 4); (0, 1, 1, 5); (0, 5, 1, 4); (0, 5, 1, 5)]);
  ([[On 3 Work; On 0 (Join [1; 3]); On 1 Work; On 1 (Signal 0); On 0 (Wait 0); On 0 Work;
     On 2 Drain];
    [On 2 Work; On 3 (Wait 0); On 3 Work; On 3 (Signal 2); On 2 (Wait 2); On 3 (Signal 2);
     On 2 (Wait 2)]],
   false,
   [(0, 0, 1, 0); (0, 2, 1, 0); (0, 5, 1, 0); (0, 5, 1, 2); (1, 0, 1, 2)]);
  ([[On 2 Work; On 2 (Signal 1); On 1 (Wait 6); On 0 (Signal 6); On 3 (Wait 3); On 3 Work];
    [On 2 (Wait 1); On 2 Work; On 1 Work; On 3 (Signal 6); On 0 (Signal 3); On 0 (Wait 3);
     On 0 Work]],
   false,
   [(0, 0, 0, 5); (0, 0, 1, 2); (0, 0, 1, 6); (0, 5, 1, 1); (0, 5, 1, 2); (0, 5, 1, 6);
    (1, 1, 1, 2); (1, 1, 1, 6); (1, 2, 1, 6)]);
  ([[On 1 Work; On 1 (Signal 1); On 1 (Wait 1); On 0 (Signal 6); On 0 (Signal 6)];
    [On 3 (Wait 1); On 3 Work; On 1 Work; On 1 Work; On 2 (Signal 6); On 3 (Wait 6);
     On 2 (Signal 6); On 3 (Wait 6)];
    [On 1 Work; On 0 (Join [3])]],
   false,
   [(0, 0, 1, 2); (0, 0, 1, 3); (0, 0, 2, 0); (1, 1, 1, 2); (1, 1, 1, 3); (1, 1, 2, 0);
    (1, 2, 1, 3); (1, 2, 2, 0); (1, 3, 2, 0)]);
  ([[On 2 (Signal 6); On 2 (Signal 6)];
    [On 1 Work; On 1 (Signal 6); On 0 (Wait 6); On 1 Work; On 1 (Signal 6); On 0 (Wait 6);
     On 0 Work];
    [On 1 (Signal 5); On 0 (Wait 5); On 0 Work; On 2 Work; On 2 Drain]],
   false,
   [(1, 0, 2, 2); (1, 0, 2, 3); (1, 3, 2, 2); (1, 3, 2, 3); (1, 6, 2, 2); (1, 6, 2, 3)]);
  ([[On 2 Work; On 2 (Signal 6); On 2 Work; On 2 (Signal 6); On 2 Drain; On 3 (Signal 1);
     On 3 (Wait 1)];
    [On 3 Work; On 3 (Signal 6); On 1 (Wait 6); On 1 Work; On 3 Work; On 3 (Signal 6);
     On 1 (Wait 6); On 1 (Wait 1)]],
   false,
   [(0, 0, 0, 2); (0, 0, 1, 0); (0, 0, 1, 4); (0, 2, 1, 0); (0, 2, 1, 3); (0, 2, 1, 4);
    (1, 3, 1, 4)]);
  ([[On 3 (Signal 1); On 1 (Wait 1); On 1 Work; On 0 (Signal 0); On 3 (Wait 0); On 3 (Wait 0);
     On 3 Work; On 0 (Signal 0); On 3 (Signal 1); On 1 (Wait 1); On 1 Work; On 1 (Wait 1);
     On 3 Work; On 3 (Signal 1)]],
   true,
   [(0, 2, 0, 6); (0, 2, 0, 10); (0, 2, 0, 12); (0, 10, 0, 12)]);
  ([[On 3 (Wait 6); On 3 Work; On 1 Work; On 1 (Signal 6); On 1 (Signal 6); On 3 (Wait 6);
     On 3 Work; On 1 (Signal 0)];
    [On 2 Work; On 2 (Signal 6); On 2 Work; On 2 (Signal 6); On 1 (Wait 0)]],
   true,
   [(0, 1, 1, 2); (0, 2, 1, 0); (0, 2, 1, 2); (1, 0, 1, 2)]);
  ([[On 0 Work; On 0 (Signal 1); On 2 (Wait 1); On 2 (Wait 1); On 2 Work; On 0 Work;
     On 0 (Signal 1); On 1 Work; On 1 Drain; On 1 Work; On 0 (Signal 1); On 2 (Wait 1);
     On 2 (Wait 0); On 3 (Signal 0)]],
   true,
   [(0, 4, 0, 7); (0, 4, 0, 9)]);
  ([[On 2 (Signal 6); On 2 Drain];
    [On 1 (Wait 6); On 1 Work; On 2 (Signal 6); On 2 (Wait 5)];
    [On 2 Work; On 2 Drain; On 2 Work; On 1 Work; On 1 Drain; On 1 Work; On 2 (Signal 5)]],
   true,
   [(1, 1, 2, 0); (1, 1, 2, 2); (1, 1, 2, 3); (1, 1, 2, 5); (2, 0, 2, 3); (2, 0, 2, 5);
    (2, 2, 2, 3); (2, 2, 2, 5)]);
  ([[On 2 (Wait 0); On 2 Work; On 0 Work; On 0 (Signal 0)];
    [On 1 (Wait 3); On 1 Work; On 3 (Signal 3); On 1 Work; On 3 (Signal 3); On 1 (Wait 3)];
    [On 2 (Wait 3); On 2 Work; On 2 (Wait 3)]],
   true,
   [(0, 1, 1, 1); (0, 1, 1, 3); (0, 1, 2, 1); (0, 2, 1, 1); (0, 2, 1, 3); (0, 2, 2, 1);
    (1, 1, 1, 3); (1, 1, 2, 1); (1, 3, 2, 1)]);
  ([[On 3 Work; On 3 (Signal 1); On 1 (Wait 1); On 1 Work; On 1 (Wait 1); On 1 Work;
     On 3 (Signal 1); On 0 Work; On 0 (Signal 0); On 3 (Wait 0); On 3 Work; On 1 (Wait 1);
     On 3 (Signal 1)]],
   true,
   [(0, 0, 0, 7); (0, 3, 0, 5); (0, 3, 0, 7); (0, 3, 0, 10); (0, 5, 0, 7); (0, 5, 0, 10)]);
  ([[On 0 (Signal 0); On 1 (Wait 0); On 1 Work; On 3 Work; On 3 (Signal 1); On 2 (Wait 1);
     On 2 Work; On 2 (Wait 1); On 2 Work; On 3 Work; On 3 (Signal 1); On 3 (Signal 1);
     On 2 (Wait 1)]],
   true,
   [(0, 2, 0, 3); (0, 2, 0, 6); (0, 2, 0, 8); (0, 2, 0, 9); (0, 6, 0, 8); (0, 6, 0, 9)]);
  ([[On 2 (Wait 3); On 2 Work; On 1 (Signal 6)];
    [On 1 (Signal 3); On 1 (Wait 3); On 1 Work; On 2 (Wait 2); On 2 Work; On 1 Work;
     On 1 (Signal 2); On 1 Work; On 1 (Signal 6); On 2 (Wait 6)]],
   true,
   [(0, 1, 1, 2); (0, 1, 1, 4); (0, 1, 1, 5); (0, 1, 1, 7); (1, 2, 1, 5); (1, 2, 1, 7);
    (1, 4, 1, 7); (1, 5, 1, 7)])
].

Definition is_exact '((code, hangs, meeting) : row) : Prop :=
  let P := launch_of code in
  (forall t, schedule P one_deep t -> at_rest P one_deep t -> has_ended P t <-> hangs = false)
  /\ forall c i d j, In (c, i, d, j) (pairs P) ->
       In (c, i, d, j) meeting
       <-> exists t, schedule P unlimited t /\ in_flight P t c i /\ in_flight P t d j.

Definition pair_eq (a b : nat * nat * nat * nat) : {a = b} + {a <> b}.
Proof. repeat decide equality. Defined.

(** A listed pair needs a schedule in which it meets, and any other a chain of causes. *)
Definition is_borne_out P walk meeting '(c, i, d, j) : bool :=
  let leads x y := has (history P (dispatch_rank P) walk [y]) x in
  if in_dec pair_eq (c, i, d, j) meeting then meet P (c, i, d, j)
  else leads (ending P c i) (Start d j) || leads (ending P d j) (Start c i).

Definition passes '((code, hangs, meeting) : row) : bool :=
  let P := launch_of code in
  let t := forwards P one_deep in
  all_siblings P (fun c i j => pipe P c i =? pipe P c j)
  && negb (existsb (is_enabled P one_deep t) (events P)) && eqb (ends P t) (negb hangs)
  && forallb (is_borne_out P (forwards P unlimited) meeting) (pairs P).

Lemma passes_is_exact r : passes r = true -> is_exact r.
Proof.
  destruct r as ((code & hangs) & meeting). unfold passes, is_exact. generalize (launch_of code).
  intros P. cbv zeta. rewrite !andb_true_iff, negb_true_iff, eqb_true_iff, forallb_forall.
  intros (((R%one_pipe_by_test%one_pipe_is_ranked & Rest%at_rest_by_test) & Ends) & Pairs). split.
  - intros t T Still. rewrite <- negb_true_iff, <- Ends. unfold ends. rewrite has_ended_by_test.
    pose proof (ends_alike P _ _ _ _ R T (run_is_schedule _ _ _) Still Rest) as Same.
    split; intros E c i L; now apply Same, E.
  - intros c i d j Test%Pairs. unfold is_borne_out, meet in Test. cbv zeta in Test. destruct in_dec.
    + rewrite !andb_true_iff, !negb_true_iff, !has_true, !has_false in Test.
      split; auto. intros _. eexists. split; [|exact Test]. apply run_is_schedule.
    + split; [easy|]. intros (t & T & Both). exfalso. revert T Both.
      apply (ordered_never_meet P _ _ _ _ _ _ _ R).
      apply orb_true_iff in Test as [?%precedes_by_test|?%precedes_by_test]; now (left + right).
Qed.

Theorem table_is_exact r : In r table -> is_exact r.
Proof.
  intros I. apply passes_is_exact. revert r I. apply (proj1 (forallb_forall _ _)).
  vm_compute. reflexivity.
Qed.

Example table_is_exact_example : is_exact (hd ([], false, []) table).
Proof. apply table_is_exact. now left. Qed.
