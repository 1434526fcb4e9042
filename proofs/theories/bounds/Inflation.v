(** Why the Rust's f64 evaluation of a bound, times [ROUND_UP], is at least the exact formula.

    Sums, products, quotients and maxima of non-negative numbers never cancel, so their roundings
    only add up. A leaf is a part that is known to so many roundings, such as a library's exp or the
    1 - nu of a γ. That the Rust's expressions have this form and cost is read off them, and is not
    proved. *)

From Tileproof.Bounds Require Export Formats.

Inductive operation := Plus | Times | Over | Larger.

Definition perform operation x y :=
  match operation with Plus => x + y | Times => x * y | Over => x / y | Larger => Rmax x y end.

(** [evaluates cost exact computed]. No result is subnormal. *)
Inductive evaluates : R -> R -> R -> Prop :=
| leaf cost x c : 0 <= cost -> 0 <= x -> factor (cost * roundoff F64) c -> evaluates cost x (x * c)
| node operation m n x y x' y' : evaluates m x x' -> evaluates n y y' ->
  min_normal F64 <= perform operation x' y' ->
    evaluates (m + n + 1) (perform operation x y) (nearest F64 (perform operation x' y')).

Definition round_up := 1 + / 2 ^ 36.

Lemma operation_error operation l m x y c d :
  0 <= l -> 0 <= m -> 0 <= x -> 0 <= y -> factor l c -> factor m d ->
  0 <= perform operation x y /\ exists e, factor (l + m) e /\
    perform operation (x * c) (y * d) = perform operation x y * e.
Proof.
  intros Hl Hm Hx Hy Fc Fd.
  assert (factor (l + m) c /\ factor (l + m) d) as [Gc Gd] by (split; eapply factor_le; eauto; lra).
  destruct operation; simpl.
  - split; [lra | now apply factor_blend].
  - split; [nra |]. exists (c * d). split; [now apply factor_mul | ring].
  - split; [destruct Hy as [Hy | <-]; [apply le_quotient; lra | unfold Rdiv; rewrite Rinv_0;
      lra] |].
    exists (c * / d).
    split; [auto using factor_mul, factor_inv | unfold Rdiv; rewrite Rinv_mult; ring].
  - split; [now apply Rmax_case |]. destruct (Req_dec (Rmax x y) 0) as [Zero | Positive].
    + exists c. split; [easy |].
      assert (x = 0 /\ y = 0) as [-> ->] by (clear - Zero Hx Hy; by_cases; lra).
      now rewrite !Rmult_0_l, Zero, Rmult_0_l.
    + exists (Rmax (x * c) (y * d) / Rmax x y). split; [| now field].
      pose proof (exp_pos (- (l + m))) as P.
      destruct Gc as [C1 C2], Gd as [D1 D2]. clear Fc Fd.
      split; [apply le_quotient | apply quotient_le]; by_cases; nra.
Qed.

Lemma evaluation_error cost x r : evaluates cost x r -> 0 <= cost /\ 0 <= x /\ exists c,
  factor (cost * roundoff F64) c /\ r = x * c.
Proof.
  sane F64. induction 1
    as [| operation m n x y x' y' _ (Hm & Hx & c & Fc & ->) _ (Hn & Hy & d & Fd & ->) Normal];
    [eauto |].
  destruct (operation_error operation (m * roundoff F64) (n * roundoff F64) x y c d)
    as (P & e & Fe & E);
    try easy; try (apply Rmult_le_pos; lra).
  destruct (rounds_normal _ _ _ (nearest_rounds F64 (perform operation (x * c) (y * d))))
    as (k & Fk & ->);
    [right; eapply Rle_trans; [exact Normal | apply Rle_abs] |].
  split; [lra |]. split; [easy |]. exists (e * k). split; [| rewrite E; ring].
  apply factor_le with (1 := factor_mul _ _ _ _ Fe Fk). lra.
Qed.

Theorem inflation_suffices cost x r : evaluates cost x r -> cost <= 2 ^ 16 -> min_normal F64 <= r ->
  x <= nearest F64 (r * round_up).
Proof.
  sane F64. intros (_ & Hx & c & Fc & E)%evaluation_error Hc Normal.
  destruct (rounds_normal _ _ _ (nearest_rounds F64 (r * round_up))) as (d & Fd & ->);
    [right; unfold round_up; rewrite Rabs_pos_eq; lra |].
  destruct (factor_range (/ 2 ^ 37 + / 2 ^ 53) _ _ (factor_mul _ _ _ _ Fc Fd)) as [Low _];
    [clear - Hc; simpl in *; lra |].
  apply (Rmult_le_compat_l x) in Low; [| easy]. subst r. unfold round_up. lra.
Qed.

Example inflation_suffices_example : 1 / 3 <=
  nearest F64 (nearest F64 (1 * 1 / (3 * 1)) * round_up).
Proof.
  assert (Exact : forall x, 0 <= x -> evaluates 0 x (x * 1))
    by (intros; apply leaf; [| | apply factor_one]; lra).
  apply (inflation_suffices (0 + 0 + 1)); [apply (node Over); [apply Exact | apply Exact | simpl];
    lra | lra |].
  pose proof (rounds_error _ _ _ (nearest_rounds F64 (1 * 1 / (3 * 1)))) as H.
  rewrite (Rabs_pos_eq (1 * 1 / _)) in H by lra. apply Rabs_le_inv in H. sane F64. lra.
Qed.
