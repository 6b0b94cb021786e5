// The hierarchy of fit_population(family="prospect", weighting="prelec"), centred or not.
// A person's five parameters are the two powers, lambda, gamma and the precision, all log-normal.
// Each person's utility is computed once for each outcome, and their weight once for each tail.
data {
  int<lower=0, upper=1> centred;
  int people, n_outcomes, n_tails, n_branches, n_answers;
  vector[5] prior_mean, prior_deviation;
  real least_sigma, log_best, log_worst;

  vector[n_outcomes] log_size;
  array[n_outcomes] int side;  // the person for a gain, and people + the person for a loss
  vector[n_tails] log_log_tail;
  array[n_tails] int tail_owner;
  array[n_branches] int outcome, with_own, without;  // tails 1 and 2 are those of 0 and 1
  vector[n_branches] signs;
  array[n_branches] int branch;
  array[n_answers + 1] int first_branch;
  array[n_answers] int chose_a;
}
parameters {
  vector[5] means;
  vector<lower=0>[5] mixers, bartlett_diagonal;
  vector[10] bartlett_lower;
  matrix[people, 5] sampled;
}
transformed parameters {
  matrix[people, 5] normals;
  matrix[5, 5] root;
  vector[5] deviations;
  {
    matrix[5, 5] bartlett = diag_matrix(sqrt(bartlett_diagonal));
    int at = 1;
    for (j in 1:4) {
      bartlett[(j + 1):5, j] = segment(bartlett_lower, at, 5 - j);
      at += 5 - j;
    }
    root = mdivide_left_tri_low(bartlett, diag_matrix(sqrt(8 * mixers)));
    deviations = sqrt(columns_dot_self(root))';
    if (centred) {
      normals = sampled;
    } else {
      normals = rep_matrix(means', people) + sampled * root;
    }
  }
}
model {
  matrix[people, 5] logs = rep_matrix(prior_mean', people)
                           + diag_post_multiply(normals, prior_deviation);
  vector[people] power = exp(logs[:, 1]), loss_power = exp(logs[:, 2]);
  vector[people] log_scale = -log(exp(-logs[:, 5]) + least_sigma)
      - log(exp(power * log_best) + exp(logs[:, 3] + loss_power * log_worst));
  vector[n_outcomes] u = exp(append_row(power, loss_power)[side] .* log_size
                             + append_row(log_scale, log_scale + logs[:, 3])[side]);
  vector[n_tails + 2] w = append_row([0, 1]',
                                     exp(-exp(exp(logs[:, 4])[tail_owner] .* log_log_tail)));
  chose_a ~ bernoulli_logit(csr_matrix_times_vector(
      n_answers, n_branches, signs, branch, first_branch, (w[with_own] - w[without]) .* u[outcome]));

  means ~ std_normal();
  if (centred) {
    matrix[people, 5] standard = mdivide_right_tri_low(normals - rep_matrix(means', people), root);
    target += std_normal_lupdf(to_vector(standard)) - people * sum(log(diagonal(root)));
  } else {
    to_vector(sampled) ~ std_normal();
  }
  // Huang and Wand's covariance, and the ceiling on the spread of precisions.
  mixers ~ gamma(0.5, 4);
  bartlett_diagonal ~ chi_square([8, 7, 6, 5, 4]');
  bartlett_lower ~ std_normal();
  target += -0.5 * people * square(fmax(log(deviations[5]), 0));
}
