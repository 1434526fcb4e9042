(** [Recount] of [lcse/plain/recount.rs]: the first tier's terms, added up in double-double. *)

From Tileproof.Fast Require Export Scan.

Local Notation double := Double.double.

(** Any tree of additions, with so many on its longest path. The inputs are listed in the order of
    its leaves, which does not change their exact sum. *)
Inductive recounted : nat -> list input -> double -> Prop :=
| nothing : recounted 0 [] (Parts 0 0)
| alone i : recounted 0 [i] (Parts (term i) 0)
| together m n xs ys a b :
  recounted m xs a -> recounted n ys b -> recounted (S (max m n)) (xs ++ ys) (add a b).

Lemma recounted_near n xs d : recounted n xs d ->
  is_positive d /\ near (4 * u * INR n) (sum_with term xs) (value d).
Proof.
  induction 1 as [| i | m n xs ys a b _ [A Na] _ [B Nb]].
  - split; [apply plain_is_positive; apply zero_is_term |].
    unfold value. cbn [high low]. rewrite Rplus_0_r. apply near_refl. simpl. lra.
  - split; [apply plain_is_positive; apply (sum_is_term _ _ _ (term_near i)) |].
    apply (near_refl _ (term i + 0)). simpl. lra.
  - split; [now apply add_error |]. rewrite sum_with_app, S_INR.
    pose proof (le_INR _ _ (Nat.le_max_l m n)). pose proof (le_INR _ _ (Nat.le_max_r m n)).
    apply (near_le (4 * u * INR (max m n) + 4 * u)); [| lra].
    eapply near_trans; [| now apply add_near].
    apply near_plus; try apply terms_sum_nonneg; (eapply near_le; [eassumption | linear]).
Qed.

Lemma recounted_sum n xs d : recounted n xs d -> is_few n ->
  Rabs (value d - high d) <= u * high d /\
  Rabs (value d - sum_with (clamped exp) xs) <= 7.3 * u * sum_with (clamped exp) xs.
Proof.
  intros [[(_ & _ & L) P] N]%recounted_near Few. rewrite (Rabs_pos_eq _ P) in L.
  split; [unfold value; linear |]. destruct (terms_near xs) as [X T].
  assert (M : near 7.2 (sum_with (clamped exp) xs) (value d))
    by (apply (near_le _ _ _ _ (near_trans _ _ _ _ _ T N)); unfold is_few in Few; linear).
  pose proof (near_error _ _ _ M X ltac:(lra)). unfold u in *. lra.
Qed.

Theorem recounted_error n xs d : Forall in_range xs -> INR (length xs) <= 2 ^ 64 ->
  recounted n xs d -> is_few n -> LEAST_SUM <= high d ->
  Rabs (ln (sum_with weight xs) - ln (value d)) <= DECAY_ERROR - u / 2.
Proof.
  intros Range Length H Few L. destruct (line_clamping _ Range Length) as (W & C & _).
  destruct (recounted_sum _ _ _ H Few) as [V E]. pose proof least_sum_pos. clear Length.
  eapply Rle_trans; [apply (ln_moved _ _ (7.4 * u)); linear |].
  unfold DECAY_ERROR, u. lra.
Qed.

Example recounted_error_example : let d := add (Parts (term (Number 3)) 0) (Parts 0 0) in
  Rabs (ln (sum_with weight [Number 3]) - ln (value d)) <= DECAY_ERROR - u / 2.
Proof.
  intros d. pose proof (together _ _ _ _ _ _ (alone (Number 3)) nothing) as H. fold d in H.
  assert (Few : is_few 1) by (unfold is_few; simpl INR; lra).
  assert (Range : Forall in_range [Number 3]) by (repeat apply Forall_cons; simpl; unfold RANGE; auto; lra).
  assert (Length : INR (length [Number 3]) <= 2 ^ 64) by (simpl INR; lra).
  apply (recounted_error 1); try easy. clearbody d.
  destruct (recounted_sum _ _ _ H Few) as [V E], (line_clamping _ Range Length) as (W & _).
  change ([Number 3] ++ []) with [Number 3] in E.
  change (sum_with weight [Number 3]) with (exp 3 + 0) in W. pose proof (exp_tangent 3).
  assert (LEAST_SUM <= 1) by (rewrite least_sum_is; now apply (bpow_le radix2 _ 0)).
  clear Length. linear.
Qed.
