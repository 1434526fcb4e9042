(** The bounds of a grouped matmul: the `bounded` grade in any compute type, and the Ascend
    kernel's.

    The integer sum is exact ([IntegerSum.v]), the scales are finite, and no scaled value overflows.
    The bound is on the value that enters the final cast, to which [final_cast] applies. *)

From Tileproof.Bounds Require Export Activations IntegerSum.

(** The usual formulas. Division is within 2 ULP. *)
Definition usual_activation f a g z y :=
  match g with
  | Identity | Relu => y = activate g z
  | Gelu => exists x, times_constant f (/ sqrt 2) z x /\ by_cancelling f a z (erf x) y
  | _ => exists w, is_argument f g (in_argument g + 2) z w /\
      (by_quotient f a 2 z w y \/ by_sigmoid f a 2 z w y \/ by_halves f a 2 z w y \/
       g = GeluTanh /\ by_cancelling f a z (tanh (w / 2)) y)
  end.

(** [device/src/kernels/ascend/epilogue.rs]. *)
Definition ascend_activation a d g z y :=
  match g with
  | Identity | Relu => y = activate g z
  | Gelu => False
  | GeluTanh => exists w, argument_steps F32 g z w /\ by_halves F32 a d z w y
  | FastGelu | Silu => exists w, argument_steps F32 g z w /\ by_quotient F32 a d z w y
  end.

Lemma zero_stays_zero f a d w y :
  by_quotient f a d 0 w y \/ by_sigmoid f a d 0 w y \/ by_halves f a d 0 w y \/
    (exists odd, by_cancelling f a 0 odd y) -> y = 0.
Proof.
  unfold by_quotient, by_sigmoid, by_halves, by_cancelling, Rdiv. intros H.
  decompose [or and ex] H; clear H;
    repeat match goal with
    | H : context [0 * _] |- _ => rewrite Rmult_0_l in H
    | H : rounds _ 0 _ |- _ => apply rounds_zero in H; subst
    | H : accurate _ _ 0 _ |- _ => apply accurate_zero in H; subst
    end; easy.
Qed.

(** Where the bound is 0, the sign of the computed z settles the result. *)
Lemma unless_exact g z z' y bound : (exists c, 0 <= c /\ z' = z * c) ->
  (z' = 0 -> y = 0) -> (g = Relu -> y = activate g z') -> Rabs (y - activate g z) <= bound ->
  Rabs (y - activate g z) <= if allows_no_error g z then 0 else bound.
Proof.
  intros (c & Hc & ->) Zero Clamp H. unfold allows_no_error. destruct Req_EM_T as [-> | _].
  - rewrite Zero by ring. apply Rabs_le. destruct g; simpl; rewrite ?Rmax_right; lra.
  - destruct g; try easy. destruct Rlt_dec; [| easy]. rewrite Clamp by easy. simpl.
    rewrite !Rmax_right by nra. apply Rabs_le. lra.
Qed.

Lemma underflow_covers f sum scale token :
  0 <= lost_in_z f sum scale token /\ 0 <= in_result f /\
  1.225 * lost_in_z f sum scale token + in_result f <= underflow f (IZR sum) scale token.
Proof.
  sane f. pose proof (carried_part f scale (IZR sum * token)).
  pose proof (carried_part f token (IZR sum * scale)).
  pose proof (carried_part f (IZR sum * scale) token).
  pose proof (carried_part f (IZR sum * token) scale).
  pose proof (carried_part f (scale * token) (IZR sum)).
  assert (0 <= roundoff f * min_normal f) by (apply Rmult_le_pos; lra).
  unfold lost_in_z, underflow, carried, in_result. lra.
Qed.

Lemma linear_error f g n lost z z' : g = Identity \/ g = Relu -> n <= 5 ->
  approximates f n lost z z' ->
  Rabs (activate g z' - activate g z) <= gamma f n * Rabs z + lost.
Proof.
  sane f. intros Hg Hn (c & e & E & Fc%factor_growth & He); [| nra].
  apply Rle_trans with (Rabs (z' - z)); [clear - Hg; destruct Hg as [-> | ->]; simpl; by_cases;
    lra |].
  replace (z' - z) with ((c - 1) * z + e) by lra. auto using abs_sum, abs_product, Rle_refl.
Qed.

Lemma usual_gated f a z w y : usable f a ->
  by_quotient f a 2 z w y \/ by_sigmoid f a 2 z w y \/ by_halves f a 2 z w y ->
    gated f (7 + 3 * a) z (logistic w) y.
Proof.
  sane f. intros Ha. pose proof (usable_range _ _ Ha).
  assert (Hd : usable_division f 2) by (repeat split; lra).
  intros [Hy%by_quotient_gated | [Hy%by_sigmoid_gated | Hy%by_halves_gated]]; try easy;
    try apply Hd;
    apply gated_le with (1 := Hy); lra.
Qed.

Theorem epilogue_error (t : format) a g sum scale token z y :
  usable t a -> scaled t true (rounds_scales t) true sum scale token z ->
    usual_activation t a g z y ->
  Rabs (y - activate g (IZR sum * scale * token)) <= epilogue_bound t a g sum scale token.
Proof.
  sane t. intros Ha Hz Hy. pose proof (usable_range _ _ Ha). pose proof (proj1 Ha).
  apply unless_exact with z; [eapply scaling_keeps_sign, Hz | | now intros -> |].
  { intros ->. destruct g; simpl in Hy; [easy | rewrite Hy; now apply Rmax_right, Rle_refl |
      destruct Hy as (w & _ & Hy) ..];
      apply (zero_stays_zero t a 2 w); intuition eauto. }
  apply scaling_error in Hz. set (n := if rounds_scales t then 5 else 3).
  replace (_ + count_if true) with n in Hz by (unfold n; destruct (rounds_scales t); simpl; lra).
  assert (Hn : 1 <= n <= 5) by (unfold n; destruct (rounds_scales t); lra).
  destruct (underflow_covers t sum scale token) as (? & ? & Covers).
  set (exact := IZR sum * scale * token) in *.
  assert (0 <= cancellation t a exact) by (apply Rmult_le_pos; [lra | apply Rabs_pos]).
  assert (Hw : 0 <= in_argument g + 2 <= 9) by (destruct g; simpl; lra).
  assert (Steps : roundoff t <= (7 + 3 * a) * roundoff t <= 0.051) by lra.
  pose proof (fun w Hx => logistic_error t g n _ _ exact z w _ Hn Hw Steps Hz Hx y) as Logistic.
  destruct g; cbn [usual_activation] in Hy.
  1, 2: subst y; eapply Rle_trans; [apply linear_error with (3 := Hz); tauto | lra].
  1: destruct Hy as (x & Hx & Hy); eapply Rle_trans;
    [apply (gelu_error t a n _ exact z x y Ha) with (2 := Hz); easy || lra | lra].
  all: destruct Hy as (w & Hx & Hy); rewrite <- !or_assoc in Hy; destruct Hy as [Hy | [Eg Hy]];
    try discriminate.
  2: eapply Rle_trans; [apply (tanh_error t GeluTanh n _ _ exact z w _ Hn Hw Steps Hz Hx a); easy ||
    lra | lra].
  all: eapply Rle_trans; [apply (Logistic w Hx), usual_gated; tauto | lra].
Qed.

(** The steps of [device/src/kernels/ascend/vector.rs]. Without a per-token scale, [token] is 1. *)
Definition ascend_scaling (has_token : bool) sum scale token :=
  let z := nearest F32 (nearest F32 (IZR sum) * scale) in
    if has_token then nearest F32 (z * token) else z.

Lemma ascend_scaled has_token sum scale token : (has_token = false -> token = 1) ->
  scaled F32 (2 ^ 24 <? Z.abs sum)%Z false has_token sum scale token
    (ascend_scaling has_token sum scale token).
Proof.
  intros One. exists (nearest F32 (IZR sum)), scale, token. eexists. split.
  { destruct (Z.ltb_spec (2 ^ 24) (Z.abs sum));
      [apply nearest_rounds | now apply small_sum_converts_exactly]. }
  do 2 (split; [easy |]). left. split; [apply nearest_rounds |].
  destruct has_token; [apply nearest_rounds | rewrite One
    by easy; unfold step, ascend_scaling; ring].
Qed.

(** [z] may be any result with those roundings, so a device that flushes subnormals is covered
    too. *)
Theorem ascend_error a d g has_token sum scale token z y :
  usable F32 a -> usable F32 d ->
  scaled F32 (2 ^ 24 <? Z.abs sum)%Z false has_token sum scale token z ->
    ascend_activation a d g z y ->
  Rabs (y - activate g (IZR sum * scale * token)) <= ascend_bound a d g has_token sum scale token.
Proof.
  sane F32. intros Ha Hd Hz Hy. pose proof (usable_range _ _ Ha).
  pose proof (usable_range _ _ Hd) as Rd.
  apply unless_exact with z; [eapply scaling_keeps_sign, Hz | | now intros -> |].
  { intros ->. destruct g; simpl in Hy; [easy | rewrite Hy; now apply Rmax_right, Rle_refl | easy |
      destruct Hy as (w & _ & Hy) ..];
      apply (zero_stays_zero F32 a d w); tauto. }
  apply scaling_error in Hz. set (n := count_if (2 ^ 24 <? Z.abs sum)%Z + 1 + count_if has_token).
  replace (_ + count_if has_token) with n in Hz by (unfold n; cbn [count_if]; lra).
  assert (Hn : 1 <= n <= 5) by (unfold n; destruct (_ <? _)%Z, has_token; simpl; lra).
  destruct (underflow_covers F32 sum scale token) as (? & ? & Covers).
  set (exact := IZR sum * scale * token) in *.
  assert (Division : usable_division F32 d) by (split; [easy | clear - Rd; simpl in *; lra]).
  assert (Hw : 0 <= in_argument g <= 9) by (destruct g; simpl; lra).
  assert (Steps : roundoff F32 <= ascend_steps g a d * roundoff F32 <= 0.051)
    by (destruct g; cbn [ascend_steps]; lra).
  assert (Argument : forall w, argument_steps F32 g z w -> is_argument F32 g (in_argument g) z w)
    by (intros w Hx%argument_error; apply approximates_le with (1 := Hx); lra).
  pose proof (fun w Hx => logistic_error F32 g n _ _ exact z w _ Hn Hw Steps Hz (Argument w Hx) y)
    as Logistic.
  destruct g; cbn [ascend_activation] in Hy; try contradiction.
  1, 2: subst y; eapply Rle_trans; [apply linear_error with (3 := Hz); tauto | lra].
  all: destruct Hy as (w & Hx & Hy); (apply by_halves_gated in Hy || apply by_quotient_gated in Hy);
    try easy.
  all: eapply Rle_trans; [apply (Logistic w Hx), gated_le with (1 := Hy); cbn [ascend_steps] |];
    lra.
Qed.

(** Every activation, with each step correctly rounded, meets the hypotheses. *)
Lemma rounded_argument (t : format) g z : exists w, argument_steps t g z w.
Proof.
  destruct g; simpl; eauto using rounded_constant. do 5 eexists.
  do 2 (split; [apply nearest_rounds |]). split; [apply rounded_constant |].
  split; [apply nearest_rounds | apply rounded_constant].
Qed.

Lemma rounded_forms (t : format) z w : (exists y, by_quotient t 2 2 z w y) /\ exists y,
  by_halves t 2 2 z w y.
Proof.
  assert (Sum : forall x, one_plus_exp t 2 x (nearest t (1 + nearest t (exp x))))
    by (eexists; split; [apply nearest_exp; lra | apply nearest_rounds]).
  split; [eexists; left; eexists; split; [apply Sum | apply nearest_accurate; lra] |].
  do 4 eexists. split; [apply Sum |]. split; [apply nearest_accurate; lra |].
  split; [apply nearest_exp; lra | apply nearest_rounds].
Qed.

Example ascend_error_example g : g <> Gelu -> exists y,
  ascend_activation 2 2 g (ascend_scaling true (-300) 0.01 1.25) y /\
  Rabs (y - activate g (-300 * 0.01 * 1.25)) <= ascend_bound 2 2 g true (-300) 0.01 1.25.
Proof.
  intros Hg. set (z := ascend_scaling _ _ _ _).
  destruct (rounded_argument F32 g z) as (w & Hw),
    (rounded_forms F32 z w) as ((quotient & Hq) & halves & Hh).
  assert (exists y, ascend_activation 2 2 g z y) as (y & Hy)
    by (destruct g; cbn [ascend_activation]; easy || eauto).
  exists y. split; [easy |]. apply ascend_error with z; auto using two_ulps_are_usable.
  now apply ascend_scaled.
Qed.

Example epilogue_error_example (t : format) g : exists y,
  usual_activation t 2 g (rounded_scaling t (-300) 0.01 1.25) y /\
  Rabs (y - activate g (-300 * 0.01 * 1.25)) <= epilogue_bound t 2 g (-300) 0.01 1.25.
Proof.
  sane t. set (z := rounded_scaling _ _ _ _). destruct (rounded_argument t g z) as (v & Hv).
  pose proof (argument_for_exp2 _ _ _ _ _ Hv (rounded_constant t _ _)) as Hw.
  set (w := _ * ln 2) in Hw. destruct (rounded_forms t z w) as ((quotient & Hq) & _).
  assert (exists y, usual_activation t 2 g z y) as (y & Hy).
  { destruct g; cbn [usual_activation]; eauto. do 2 eexists. split; [apply rounded_constant |].
    exists (erf (nearest t (z * nearest t (/ sqrt 2)))). do 2 eexists.
    split; [apply Rabs_le; lra |].
    split; [apply nearest_rounds | left; split; apply nearest_rounds]. }
  exists y. split; [easy |]. apply epilogue_error with z; auto using two_ulps_are_usable.
  apply rounded_scaling_spec.
Qed.
