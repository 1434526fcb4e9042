(** SwiGLU: silu (gate) · up, of two scaled sums that may be clamped.

    A limit is positive, and is read exactly. *)

From Tileproof.Bounds Require Export Requantise.

Definition limit_gate limit z := match limit with Some most => Rmin z most | None => z end.

Definition limit_up limit z := - limit_gate limit (- limit_gate limit z).

Definition is_limit limit := match limit with Some most => 0 < most | None => True end.

Lemma limit_gate_factor limit l z c : is_limit limit -> factor l c ->
  exists d, factor l d /\ limit_gate limit (z * c) = limit_gate limit z * d.
Proof.
  destruct limit as [most |]; simpl; [| eauto]. intros Hm Hc. pose proof (factor_pos _ _ Hc).
  destruct (Rle_dec z 0); [exists c; rewrite !Rmin_left by nra; easy |].
  assert (0 < Rmin z most) by (apply Rmin_glb_lt; lra).
  exists (Rmin (z * c) most / Rmin z most). split; [| field; lra].
  destruct (factor_one l (factor_size _ _ Hc)), Hc. pose proof (exp_pos (- l)).
  split; [apply le_quotient | apply quotient_le]; try easy; by_cases; nra.
Qed.

Lemma limit_up_factor limit l z c : is_limit limit -> factor l c ->
  exists d, factor l d /\ limit_up limit (z * c) = limit_up limit z * d.
Proof.
  intros Hm Hc. unfold limit_up. destruct (limit_gate_factor limit l z c Hm Hc) as (d & Hd & ->).
  rewrite Ropp_mult_distr_l.
  destruct (limit_gate_factor limit l (- limit_gate limit z) d Hm Hd) as (e & He & ->).
  exists e. split; [easy | ring].
Qed.

Lemma silu_close (t : format) a gate c y : usable t a -> factor (in_scaling t * roundoff t) c ->
  usual_activation t a Silu (gate * c) y ->
  let n := in_scaling t in
  let size := Rabs (activate Silu gate) in
  close (gamma t (n + (7 + 3 * a)) +
      gamma t (n + 2) * (Rmin (Rmax (- gate) 0) (vanishing_distance t) + 0.3))
    (activate Silu gate) size (size + min_normal t * (1.5 * Rabs gate + 2.5)) y.
Proof.
  sane t. intros Ha Hc (w & Hw & Hy) n size. pose proof (usable_range _ _ Ha).
  pose proof (in_scaling_range t) as Hn. fold n in Hn, Hc.
  assert (Gated : gated t (7 + 3 * a) (gate * c) (logistic w) y)
    by (apply usual_gated; intuition discriminate).
  apply (logistic_error t Silu n (0 + 2) _ gate _ _ 0) in Gated; try easy; try lra;
    [| exists c, 0; rewrite Rabs_R0; split; [ring | split; [easy | lra]]].
  unfold logistic_bound in Gated. cbn [argument degree] in Gated.
  replace (1 * n + (0 + 2)) with (n + 2) in Gated by ring.
  pose proof (gamma_small t (n + 2) ltac:(lra)) as Slope.
  pose proof (gamma_small t (n + (7 + 3 * a)) ltac:(lra)) as Steps.
  pose proof (in_gate_below t (n + 2) gate ltac:(lra)) as Gate.
  pose proof (logistic_below gate) as Below.
  pose proof (vanishing t _ (gamma t (n + 2)) _ Below ltac:(lra)) as Vanishes.
  set (e := gamma t (n + 2)) in *. set (depth := Rmin _ _) in *. set (l := _ + e * (depth + 0.3)).
  assert (0 <= e * depth).
  { apply Rmult_le_pos, Rmin_glb; [lra | apply Rmax_r | left; apply vanishing_distance_pos]. }
  assert (Hl : 0 <= l) by (unfold l; lra). set (all := _ + in_gate _ _ _) in Gated.
  assert (Whole : logistic gate * exp all <= exp l * (logistic gate + min_normal t / 2)).
  { apply (Rmult_le_compat_l (exp (l - e * depth))) in Vanishes; [| left; apply exp_pos].
    replace (exp l) with (exp (l - e * depth) * exp (e * depth))
      by (rewrite <- exp_plus; f_equal; ring).
    assert (logistic gate * exp all <=
      logistic gate * (exp (l - e * depth) * exp (e * Rmax (- gate) 0)))
      by (rewrite <- exp_plus; apply Rmult_le_compat_l, exp_le; unfold all, l; lra).
    lra. }
  pose proof (Rabs_pos gate) as Pg. apply (Rmult_le_compat_l _ _ _ Pg) in Whole.
  pose proof (Rmult_le_pos (min_normal t) _ ltac:(lra) Pg).
  split; [easy |]. split; [fold size; lra |].
  apply exp_from_1, (Rmult_le_compat_r (min_normal t * (Rabs gate + 2.5))) in Hl; [| lra].
  assert (roundoff t * min_normal t <= / 256 * min_normal t) by (apply Rmult_le_compat_r; lra).
  unfold size, in_result in *. cbn [activate argument].
  rewrite Rabs_mult, (Rabs_pos_eq (logistic gate)); lra.
Qed.

Theorem swiglu_error (t : format) a limit gate_sum gate_scale up_sum up_scale token z v silu r :
  usable t a -> is_limit limit ->
  scales_normally t gate_sum gate_scale token z -> scales_normally t up_sum up_scale token v ->
  usual_activation t a Silu (limit_gate limit z) silu -> rounds t (silu * limit_up limit v) r ->
  let gate := limit_gate limit (IZR gate_sum * gate_scale * token) in
  let up := limit_up limit (IZR up_sum * up_scale * token) in
  let h := activate Silu gate * up in
  in_swiglu t a gate < 1 -> Rabs (r - h) <= swiglu_bound t a h gate up.
Proof.
  sane t. intros Ha Hm (c & Hc & ->)%scaling_factor (d & Hd & ->)%scaling_factor.
  destruct (limit_gate_factor limit _ (IZR gate_sum * gate_scale * token) c Hm Hc) as (p & Hp & ->).
  destruct (limit_up_factor limit _ (IZR up_sum * up_scale * token) d Hm Hd) as (q & Hq & ->).
  intros Hs%silu_close Hr gate up h Finite; try easy. fold gate in Hs. fold up in Hr.
  pose proof (close_rounds _ _ _ _ _ _ _ (close_mul _ _ _ _ _ _ _ _ _ _ Hs
    (close_factor _ up _ Hq)) Hr)
    as Close.
  unfold swiglu_bound, h. rewrite Rabs_mult. apply close_error with (1 := Close).
  - split; [| easy]. unfold in_swiglu. pose proof (in_scaling_range t). apply usable_range in Ha.
    set (n := in_scaling t) in *. pose proof (gamma_above t (n + 1)).
    pose proof (gamma_plus t (n + (7 + 3 * a)) (n + 1)) as Steps.
    replace (n + (7 + 3 * a) + (n + 1)) with (2 * n + 8 + 3 * a) in Steps by ring. lra.
  - pose proof (Rmult_le_pos (min_normal t) _ ltac:(lra) (Rabs_pos gate)) as Pg.
    pose proof (Rmult_le_pos (min_normal t) _ ltac:(lra) (Rabs_pos up)).
    pose proof (Rmult_le_pos _ _ Pg (Rabs_pos up)). lra.
Qed.

Example swiglu_error_example : exists silu,
  let gate := limit_gate (Some 7) (-300 * 0.01 * 1) in
  let up := limit_up (Some 7) (900 * 0.01 * 1) in
  usual_activation F32 2 Silu (limit_gate (Some 7) (nearest F32 (-300 * 0.01))) silu /\
  Rabs (nearest F32 (silu * limit_up (Some 7) (nearest F32 (900 * 0.01))) - activate Silu gate * up)
  <= swiglu_bound F32 2 (activate Silu gate * up) gate up.
Proof.
  edestruct rounded_silu as [y Hy]. exists y. split; [exact Hy |].
  eapply swiglu_error; [apply two_ulps_are_usable | simpl; lra | apply rounded_product |
    apply rounded_product | exact Hy | apply nearest_rounds |]; try (by_cases; lra).
  unfold in_swiglu, in_scaling, gamma, growth. set (depth := Rmin _ _).
  assert (depth <= 89) by apply Rmin_r. simpl. lra.
Qed.
