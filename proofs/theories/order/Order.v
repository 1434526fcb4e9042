(** The order that a numbering of the sets and waits gives, and the condition on it.

    Model: Machine.v. A numbering pairs wait n of a core with set n of each setter. Those pairs and
    the rules within a core make the order [precedes]. Queues have no part in it.

    Promise: none; Pairing.v shows what follows from [ranked]. Two things establish it: one pipe
    for a core's sets of a flag and one for its waits ([one_pipe_is_ranked]), or the test that the
    checker makes on a walk that ends ([walk_is_ranked]).

    Where it ends: the checker holds this order in vector clocks, which are not modelled. *)

From Coq Require Export Relations.
From Tileproof.Order Require Export Simulate.

Section Order.
  Variable P : program.
  (** By core and index. *)
  Variable rank : nat -> nat -> nat.

  (** The sets that a wait is paired with. *)
  Definition partners e : list event :=
    match e with
    | Start c i =>
        match op P c i with
        | Wait f =>
            let is_partner s j := does P s (Signal f) j && (rank s j =? rank c i) in
            flat_map (fun s => map (Finish s) (filter (is_partner s) (seq 0 (size P s))))
              (setters P f)
        | _ => []
        end
    | _ => []
    end.

  Definition causes e := needs P e ++ partners e.

  (** It is reflexive. *)
  Definition precedes : event -> event -> Prop :=
    clos_refl_trans event (fun x y => In x (causes y)).

  (** Each set follows the one numbered before it, and so does each wait. A wait's own partners do
      not count for this, since it could have taken other sets. *)
  Definition chained : Prop :=
    forall c i j, is_flag_op (op P c j) -> op P c i = op P c j -> rank c j = S (rank c i) ->
    exists x, precedes (ending P c i) x /\ In x (needs P (ending P c j)).

  Record ranked : Prop := {
    rank_injective : forall c i j,
      is_flag_op (op P c j) -> op P c i = op P c j -> rank c i = rank c j -> i = j;
    rank_gapless : forall c j n,
      is_flag_op (op P c j) -> rank c j = S n -> exists i, op P c i = op P c j /\ rank c i = n;
    rank_chained : chained
  }.

  Lemma in_partners x e :
    In x (partners e) <->
    exists c i f s j, e = Start c i /\ op P c i = Wait f /\ In s (setters P f)
      /\ x = Finish s j /\ op P s j = Signal f /\ rank s j = rank c i.
  Proof.
    split.
    - destruct e as [|c i|]; try easy. simpl. destruct (op P c i) as [| | | |f| |] eqn:O; try easy.
      intros (s & I & (j & <- & (_ & T)%filter_In)%in_map_iff)%in_flat_map.
      rewrite andb_true_iff, does_true, Nat.eqb_eq in T. exists c, i, f, s, j. tauto.
    - intros (c & i & f & s & j & -> & O & I & -> & G & R). simpl. rewrite O.
      apply in_flat_map. exists s. split; auto. apply in_map, filter_In.
      rewrite andb_true_iff, does_true, Nat.eqb_eq, in_seq.
      assert (j < size P s) by (apply op_in_range; congruence). repeat split; auto; lia.
  Qed.

  (** Follows causes back from [y] through a schedule, for examples. *)
  Fixpoint history (t : list event) (known : list event) : list event :=
    match t with
    | [] => known
    | e :: before => history before (if has known e then causes e ++ known else known)
    end.

  Lemma precedes_by_test t x y : has (history t [y]) x = true -> precedes x y.
  Proof.
    rewrite has_true.
    assert (K : forall z, In z [y] -> precedes z y) by (intros z [<-|[]]; apply rt_refl).
    revert K. generalize [y]. induction t as [|e t IH]; intros known K; simpl; auto.
    apply IH. destruct has eqn:E; auto. intros z [Z|Z]%in_app_or; auto.
    apply rt_trans with e; [now apply rt_step|now apply K, has_true].
  Qed.
End Order.

(** The one-setter, one-waiter condition. A flag may still have many setting cores and many waiting
    ones, as a barrier has. *)
Definition one_pipe P : Prop :=
  forall c i j, is_flag_op (op P c j) -> op P c i = op P c j -> pipe P c i = pipe P c j.

(** How many times a core does an operation before index [i]. *)
Definition prior P c o i : nat := count (does P c o) i.
Definition dispatch_rank P c i : nat := prior P c (op P c i) i.

Lemma one_pipe_is_ranked P : one_pipe P -> ranked P (dispatch_rank P).
Proof.
  intros One.
  assert (M : forall c i j, op P c i = op P c j -> i < j ->
                dispatch_rank P c i < dispatch_rank P c j).
  { intros c i j O L. unfold dispatch_rank. rewrite O. now apply count_passes; [apply does_true|]. }
  split.
  - intros c i j _ O R. pose proof (M c i j O). pose proof (M c j i (eq_sym O)). lia.
  - intros c j n _ R.
    destruct (count_reaches (does P c (op P c j)) j n) as (i & _ & O%does_true & N).
    + unfold dispatch_rank, prior in R. lia.
    + exists i. unfold dispatch_rank. now rewrite O.
  - intros c i j F O R. exists (ending P c i). split; [apply rt_refl|].
    assert (L : i < j).
    { pose proof (M c j i (eq_sym O)). destruct (Nat.eq_dec i j); subst; lia. }
    pose proof (One c i j F O). destruct (op P c j) eqn:J; try easy.
    + eapply signal_needs_ending; eauto.
    + rewrite (ending_wait _ _ _ _ O), (ending_wait _ _ _ _ J). now apply start_needs_start.
Qed.

Lemma walk_is_ranked P Q walk :
  schedule P Q walk -> has_ended P walk -> chained P (number P walk) -> ranked P (number P walk).
Proof.
  intros S E C.
  assert (I : forall c i, is_flag_op (op P c i) -> In (ending P c i) walk)
    by auto using flag_op_in_range.
  split; auto.
  - intros c i j F O. apply (number_injective P Q); auto. apply I. now rewrite O.
  - intros c j n F R. pose proof (number_below P Q walk c j S (I c j F)).
    destruct (number_reaches P Q walk c (op P c j) n S) as (i & ? & _ & ?); [lia|eauto].
Qed.

(** Tests of the two conditions, for examples. *)
Definition all_siblings P (test : nat -> nat -> nat -> bool) : bool :=
  everywhere P (fun c j =>
    match op P c j with
    | Signal _ | Wait _ =>
        forallb (fun i => test c i j) (filter (does P c (op P c j)) (seq 0 (size P c)))
    | _ => true
    end).

Lemma all_siblings_true P test c i j :
  all_siblings P test = true -> is_flag_op (op P c j) -> op P c i = op P c j -> test c i j = true.
Proof.
  unfold all_siblings. rewrite everywhere_true. intros H F O.
  specialize (H c j (flag_op_in_range _ _ _ F)).
  assert (I : In i (filter (does P c (op P c j)) (seq 0 (size P c)))).
  { rewrite filter_In, in_seq, does_true. rewrite <- O in F. apply flag_op_in_range in F.
    split; [lia|auto]. }
  destruct (op P c j); try easy; rewrite forallb_forall in H; auto.
Qed.

Lemma one_pipe_by_test P :
  all_siblings P (fun c i j => pipe P c i =? pipe P c j) = true -> one_pipe P.
Proof. intros H c i j F O. apply Nat.eqb_eq. exact (all_siblings_true _ _ c i j H F O). Qed.

Lemma chained_by_test P rank t :
  all_siblings P (fun c i j =>
    if rank c j =? S (rank c i)
    then existsb (fun x => has (history P rank t [x]) (ending P c i)) (needs P (ending P c j))
    else true) = true ->
  chained P rank.
Proof.
  intros H c i j F O R. pose proof (all_siblings_true _ _ c i j H F O) as T.
  cbv beta in T. rewrite R, Nat.eqb_refl in T.
  apply existsb_exists in T as (x & ? & ?%precedes_by_test). eauto.
Qed.
