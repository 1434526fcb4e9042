(** Small programs for the examples, and the hypotheses that they meet. *)

From Tileproof.Order Require Export Order.

Definition one_deep : queues := fun _ _ => Some 1.

(** Core 0 works twice. Cores 1 and 2 answer it each time on flag 1, which so has two setters, and
    then meet at a barrier, which is flag 2. *)
Definition relay : program :=
  let helper :=
    [On 1 (Wait 0); On 1 Work; On 1 (Signal 1); On 1 (Wait 0); On 1 (Signal 1);
     On Scalar (Join [1]); On Scalar (Signal 2); On Scalar (Wait 2)] in
  {| streams :=
       [[On 1 Work; On 1 (Signal 0); On 2 (Wait 1); On 2 Work; On 2 (Wait 1); On 1 (Signal 0)];
        helper; helper];
     is_serial := fun _ pipe => pipe =? Scalar;
     setters := fun flag => if flag =? 0 then [0] else [1; 2] |}.

Lemma relay_one_pipe : one_pipe relay.
Proof. apply one_pipe_by_test. simulate. Qed.

Lemma relay_ranked : ranked relay (dispatch_rank relay).
Proof. apply one_pipe_is_ranked, relay_one_pipe. Qed.

(** Flag 0 is set on two pipes and awaited on two, and flag 1 ranks them: the later ones in the
    stream come first. *)
Definition crossed : program :=
  {| streams :=
       [[On 1 (Wait 1); On 1 (Signal 0); On 1 (Wait 0); On 2 (Signal 0); On 3 (Wait 0);
         On 3 (Signal 1)]];
     is_serial := fun _ pipe => pipe =? Scalar;
     setters := fun _ => [0] |}.

Definition crossed_walk := forwards crossed unlimited.

Lemma crossed_has_two_pipes : ~ one_pipe crossed.
Proof. intros One. discriminate (One 0 1 3 I eq_refl). Qed.

Lemma crossed_chained : chained crossed (number crossed crossed_walk).
Proof. apply (chained_by_test _ _ crossed_walk). simulate. Qed.
