SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.api_keys (
    id text NOT NULL,
    digest text NOT NULL,
    author text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    revoked_at timestamp without time zone,
    rate_per_minute integer,
    max_queued integer,
    spent_until double precision NOT NULL
);
CREATE TABLE public.batches (
    id text NOT NULL,
    name text,
    author text NOT NULL,
    model text,
    key_id text,
    private boolean NOT NULL,
    created_at timestamp without time zone NOT NULL,
    total integer NOT NULL,
    done integer NOT NULL,
    cancelled boolean NOT NULL,
    dropped integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.board_entries (
    seq integer NOT NULL,
    submission_id text NOT NULL,
    submitted_at timestamp without time zone NOT NULL,
    league_id integer NOT NULL,
    problem integer NOT NULL,
    author text NOT NULL,
    model text,
    ranked boolean NOT NULL,
    unranked_reason text,
    runtime_ms double precision NOT NULL,
    p10_ms double precision NOT NULL,
    p90_ms double precision NOT NULL,
    baseline_ms double precision NOT NULL,
    tflops double precision,
    gbps double precision,
    is_best boolean NOT NULL,
    is_record boolean NOT NULL
);
CREATE TABLE public.board_leagues (
    id integer NOT NULL,
    hardware text NOT NULL,
    size text NOT NULL,
    "precision" text NOT NULL,
    rules_version integer NOT NULL,
    device text,
    dtype text DEFAULT 'fp32'::text NOT NULL,
    suite text DEFAULT ''::text NOT NULL
);
CREATE SEQUENCE public.board_leagues_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.board_leagues_id_seq OWNED BY public.board_leagues.id;
CREATE TABLE public.board_standings (
    league_id integer NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    solved integer NOT NULL,
    geomean_speedup double precision NOT NULL,
    speedups json NOT NULL
);
CREATE TABLE public.boards (
    league_id integer NOT NULL,
    problem integer NOT NULL,
    leader integer NOT NULL,
    ranked boolean NOT NULL,
    baseline_ms double precision NOT NULL,
    weak boolean NOT NULL
);
CREATE TABLE public.bundles (
    submission_seq integer NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.jobs (
    submission_seq integer NOT NULL,
    key_id text,
    lane text NOT NULL,
    turn integer NOT NULL,
    wants text NOT NULL,
    stage text NOT NULL,
    target text,
    attempts integer NOT NULL,
    not_before double precision NOT NULL,
    lease text,
    lease_until double precision,
    worker_id text,
    queued_at double precision NOT NULL,
    build_seconds double precision,
    run_seconds double precision
);
CREATE TABLE public.problems (
    id integer NOT NULL,
    key text NOT NULL,
    reference_digest text NOT NULL,
    title text NOT NULL,
    file_name text NOT NULL,
    added_at timestamp without time zone NOT NULL,
    replaced boolean NOT NULL
);
CREATE SEQUENCE public.problems_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.problems_id_seq OWNED BY public.problems.id;
CREATE TABLE public.receipts (
    token text NOT NULL,
    request_digest text NOT NULL,
    created_id text NOT NULL
);
CREATE TABLE public.results (
    id integer NOT NULL,
    submission_seq integer NOT NULL,
    created_at timestamp without time zone NOT NULL,
    verdict text NOT NULL,
    queue_seconds double precision,
    build_seconds double precision,
    run_seconds double precision,
    data text NOT NULL
);
CREATE SEQUENCE public.results_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.results_id_seq OWNED BY public.results.id;
CREATE TABLE public.sources (
    digest text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.submissions (
    seq integer NOT NULL,
    id text NOT NULL,
    status text NOT NULL,
    created_at timestamp without time zone NOT NULL,
    finished_at timestamp without time zone,
    author text NOT NULL,
    model text,
    key_id text,
    private boolean NOT NULL,
    source_digest text NOT NULL,
    problem integer NOT NULL,
    size text NOT NULL,
    device text,
    allowed_precision text NOT NULL,
    repair boolean NOT NULL,
    timeout double precision NOT NULL,
    gpu text,
    batch_id text,
    batch_index integer,
    sample_id integer,
    done_rank integer,
    twin_of text,
    result_id integer,
    verdict text,
    message text,
    hardware text,
    "precision" text,
    implementation text,
    runtime_ms double precision,
    speedup double precision,
    speedup_vs_fp32 double precision,
    ranked boolean NOT NULL,
    rules_version integer,
    reference_digest text,
    added_problem_id integer,
    problem_key text,
    dtype text DEFAULT 'fp32'::text NOT NULL,
    compile_baseline boolean DEFAULT false NOT NULL,
    metadata_json text,
    unranked_reason text,
    diagnose boolean DEFAULT false NOT NULL
);
CREATE SEQUENCE public.submissions_seq_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.submissions_seq_seq OWNED BY public.submissions.seq;
CREATE TABLE public.workers (
    id text NOT NULL,
    role text NOT NULL,
    device text,
    hardware text,
    arch text,
    toolchain json NOT NULL,
    abi text NOT NULL,
    slots integer NOT NULL,
    standby boolean NOT NULL,
    started_at timestamp without time zone NOT NULL,
    alive_until double precision NOT NULL
);
ALTER TABLE ONLY public.board_leagues ALTER COLUMN id SET DEFAULT nextval('public.board_leagues_id_seq'::regclass);
ALTER TABLE ONLY public.problems ALTER COLUMN id SET DEFAULT nextval('public.problems_id_seq'::regclass);
ALTER TABLE ONLY public.results ALTER COLUMN id SET DEFAULT nextval('public.results_id_seq'::regclass);
ALTER TABLE ONLY public.submissions ALTER COLUMN seq SET DEFAULT nextval('public.submissions_seq_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0005');
INSERT INTO public.api_keys VALUES ('a0acbf68', 'ed82526fb3d6a275bd02aa1ea32a3f416439b097e43cd3f526fa3c032faf881d', 'limited', '2026-12-31 22:50:50.384051', NULL, NULL, 1, 0);
INSERT INTO public.api_keys VALUES ('01391936', '4c10d842a534f7be2d399b4542f1f189963266b67423f87edc29872af831a35d', 'revoked', '2026-12-31 22:50:49.007719', '2026-12-31 22:50:51.365056', NULL, NULL, 0);
INSERT INTO public.api_keys VALUES ('d483f61f', '81341736d02c1d311ac91492fd7a29714ec182ea93614a5622df9cf45e5072e7', 'ada', '2026-12-31 22:50:47.215544', NULL, NULL, NULL, 1798757453.2198777);
INSERT INTO public.batches VALUES ('baface90b4e1ce62', 'first', 'ada', 'm', 'd483f61f', false, '2026-12-31 22:50:53.010879', 5, 5, false, 0);
INSERT INTO public.board_entries VALUES (1, 'a3f153369328fcd4', '2026-12-31 22:50:52.814086', 1, 1, 'anonymous', NULL, true, NULL, 0.06552087498334913, 0.05459627499817543, 0.24463307499900122, 0.04175625001323624, NULL, 0.5001154213573514, true, true);
INSERT INTO public.board_entries VALUES (3, '15e65f4215877486', '2026-12-31 22:50:52.894382', 2, 2, 'anonymous', NULL, true, NULL, 1.9108066250055344, 1.434383575008269, 3.4447786750035907, 0.4930116249823868, 0.017560349415212444, 0.4801658043222153, true, true);
INSERT INTO public.board_entries VALUES (6, '55cdf2ab6b14849f', '2026-12-31 22:50:53.027807', 2, 2, 'ada', 'm', false, 'A library did the product (torch.mm); no kernel of the script''s own ran.', 0.5330792500046755, 0.4710095999996611, 1.352705300001844, 0.4930116249823868, 0.06294454717512585, 1.7211399618198473, true, false);
INSERT INTO public.board_leagues VALUES (1, 'AMD EPYC', 'full', 'fp32', 2, 'cpu', 'fp32', 'mine');
INSERT INTO public.board_leagues VALUES (2, 'AMD EPYC', 'small', 'fp32', 2, 'cpu', 'fp32', '');
INSERT INTO public.board_standings VALUES (1, 'author', 'anonymous', 1, 0.6372968923850267, '{"1": 0.6372968923850267}');
INSERT INTO public.board_standings VALUES (2, 'author', 'anonymous', 1, 0.2580123067036984, '{"2": 0.2580123067036984}');
INSERT INTO public.boards VALUES (1, 1, 1, true, 0.04175625001323624, false);
INSERT INTO public.boards VALUES (2, 2, 3, true, 0.4930116249823868, false);
INSERT INTO public.bundles VALUES (11, '\x504b030414000000080061b69f5d83c7c8d250030000f10600000b00000062756e646c652e6a736f6ea5554d6fdb3810fd2b03f56007c90a963f12d745b1db627b28d0dd536f512ad0e4c8224a91024935315cef6fdf194ab6d345b697f222f37138f3f8e6c387ac76be1531db407103d9b6b7ca206d0e59905e778c67b5772d44e76593f7519b90cbaeabf029a20dda59d06de77c04e384aab435da62694b1bfd7e535aa0f5ec606a458b6fcb6cebdd57b4657603ec2ab8de4b0c846b1bc1f7767a0507f0187b6fa1d52168bb7b034736af7b2b23050d6fefcb8c2ccbece1aab4f824b18bf0217de8740cdc89104a3bd24bfc015e01932bad3474087f3985e66f7c9c0eafb33627a43778357a505803e9f328bc9a0634f50dbcbb81f7a7537edcc8f21dfc01ef4b4b0c33413ab16aaff3196f2da20ad5aeeb09ab850948d859bb40e03d49dda1a45f878ce5e1bb833e7cfd993e6cfb7385b207bed12b719294af3016f6d2fc173b4bc946f72c26c7e3cf035f218e5e54b2366297583ec338c04b0746bd60ad49ea5e61d589d89c1d3dead8544c9462dbde188a9720e6798174a8ba7d6c9cadda94153a89be670193319d714d56e8bdf35523a872a9502e46d655947ba3a58e558342a1e7f8a71c709a2aa30357f848e1623488869df02262556b83e7ab470aaf6dede8da4bf9e267d251560bf24ca61e45709691cf0d42a20aca6100eb2228ecd02aa01e4a2f99041829e429f54236a8e8eaf8e880d259c54466f96c365bddad17cbbbd7b4ee6e17abf52d05fb8adea239ab5c0b22ce0ed29b993823bd1ffafb1b7aa5656a70e9da8e4c072539748b21885d2ac54fd4cfb0dcc0646cc4093c8a137b6a228f0a34f16f7480205d876f4069057bd7438bc2c24453f7d693dfd9abd262675d885a268a878c6705d15bfe18f157231d1f8e47ae564ff9d329e7299dc3b66a68c650cc31e5c671c164add096a7da063edaf38c21eea77134a17970b6996fe6b3cd90ca5f9665989073f84e22fe6cf4a5410a64f6c2faf24f5a83abffb1495918e65374cec8861e4c0f3f644383b1068bbc28f23bce532a4686e679b1cc8b6bd9178b34cbe4d313c3f2fa1aa67fe256537e8b793ecf67bf15cb6b85db62de175723c48eec37c9732d2b16f92c5faf332ec110a9b0aa4b2d1fe83f471baed2225fade6f3f5edaab84d553d5bfe58b2a741216c4c553deea53054e5d4ca5b2ffc9efc8c78f43ad2e8b84462fc78fc17504b0102140314000000080061b69f5d83c7c8d250030000f10600000b000000000000000000000080010000000062756e646c652e6a736f6e504b0506000000000100010039000000790300000000');
INSERT INTO public.jobs VALUES (11, NULL, 'singles None any', 0, 'any', 'run', 'run.amd-epyc 9.0 torch 2.14.1+cu130, Python 3.11, x86_64, rules 2', 0, 0, NULL, NULL, NULL, 1798757460.410821, NULL, NULL);
INSERT INTO public.jobs VALUES (12, NULL, 'singles None any', 1, 'any', 'build', NULL, 0, 0, NULL, NULL, NULL, 1798757462.161165, NULL, NULL);
INSERT INTO public.problems VALUES (1, 'mine/relu', '0451e0c7b8823e12ab9855ffb3e54d24f555103f3d46237c860190a4c29647dc', 'relu', 'relu.py', '2026-12-31 22:50:52.419807', false);
INSERT INTO public.receipts VALUES ('47fa01dcb435184c1655b9a9d9856eb229bfd21056bd1b5f40999fc830b08dfd', 'c74707a9a195443df0f2334fb12092d5d6752a043e5839bd3ef04552c5491320', 'eab6abda88480317');
INSERT INTO public.results VALUES (1, 8, '2026-12-31 22:50:53.708489', 'invalid', 0.6543145975855396, 0.00037733700003173, NULL, '{"verdict":"invalid","message":"No script that defines ModelNew was found.","fault":null,"problem":2,"problem_key":"level1/2","reference_sha256":null,"dtype":"fp32","size":"small","device":null,"hardware":null,"precision":null,"truth_dtype":null,"weak":false,"implementation":null,"library_free":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":null,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"The verdict is invalid.","unranked_for":null,"source":null,"script":null,"timing":null,"baseline_timing":null,"accuracy":null,"mismatch":null,"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{},"logs":{},"toolchain":{},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (2, 9, '2026-12-31 22:50:53.831211', 'compile_error', 0.6919412344724378, 0.08880665599997428, NULL, '{"verdict":"compile_error","message":"Line 6: SyntaxError: invalid syntax","fault":null,"problem":6,"problem_key":"level1/6","reference_sha256":null,"dtype":"fp32","size":"small","device":null,"hardware":null,"precision":null,"truth_dtype":null,"weak":false,"implementation":null,"library_free":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":null,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"The verdict is compile_error.","unranked_for":null,"source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @@ B\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":null,"diagnostics":[{"line":6,"message":"SyntaxError: invalid syntax"}],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.0863},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (3, 1, '2026-12-31 22:50:54.078221', 'correct', 0.12327354520721201, 0.4009591520000413, 0.7264372590000221, '{"verdict":"correct","message":"Correct in fp32: 0.06552 ms against 0.04176 ms for torch, a speedup of 0.637. Of that, 0.0029 ms went into copying the output to the judge.","fault":null,"problem":0,"problem_key":"mine/relu","reference_sha256":"0451e0c7b8823e12ab9855ffb3e54d24f555103f3d46237c860190a4c29647dc","dtype":"fp32","size":"full","device":"cpu","hardware":"AMD EPYC","precision":"fp32","truth_dtype":"float64","weak":false,"implementation":"custom","library_free":null,"runtime_ms":0.06552087498334913,"baseline_ms":0.04175625001323624,"baseline_fp32_ms":0.04175625001323624,"speedup":0.6372968923850267,"speedup_vs_fp32":0.6372968923850267,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":0.5001154213573514,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":true,"unranked_reason":null,"unranked_for":null,"source":null,"script":"import torch\nfrom torch.utils.cpp_extension import load_inline\n\nSOURCE = ''''''torch::Tensor relu(torch::Tensor x) {\n    auto y = torch::empty_like(x);\n    const float* in = x.data_ptr<float>();\n    float* out = y.data_ptr<float>();\n    for (int64_t i = 0, n = x.numel(); i < n; i++) out[i] = in[i] > 0 ? in[i] : 0;\n    return y;\n}''''''\nown = load_inline(name=\"own\", cpp_sources=SOURCE, functions=[\"relu\"])\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return own.relu(x)\n","timing":{"samples_ms":[0.205603,0.387931,0.103279,0.785633,0.070432,0.208399,0.075277,0.104874,0.123387,0.435044,0.079393,0.323587,0.827063,0.141213,0.070545,0.23586,0.077373,0.063074,0.056807,0.059438,0.058534,0.065179,0.072966,0.058507,0.05415,0.057683,0.058694,0.053564,0.05249,0.066426,0.059486,0.056131,0.072035,0.058847,0.053554,0.066123,0.061994,0.056702,0.063817,0.053294,0.054646,0.06599,0.058537,0.062463,0.067182,0.056524,0.060978,0.0625,0.072117,0.065863],"calls_per_window":4,"median_ms":0.06552087498334913,"p10_ms":0.05459627499817543,"p90_ms":0.24463307499900122,"output_copy_ms":0.002894499971262121,"disturbed":false},"baseline_timing":{"samples_ms":[0.091792,0.038261,0.056378,0.370693,0.131504,0.345618,0.045878,0.04249,0.037582,0.038479,0.088925,0.073972,0.066859,0.046005,0.037079,0.041023,0.036521,0.031729,0.032523,0.031451,0.030745,0.087388,0.03269,0.050908,0.044626,0.034788,0.037745,0.034528,0.027688,0.02954,0.027978,0.029711,0.340347,0.051443,0.356554,0.051065,0.084137,0.069583,0.043752,0.046529,0.358512,0.036025,0.033406,0.049348,0.028486,0.027147,0.037037,0.049964,0.027159,0.030515],"calls_per_window":4,"median_ms":0.04175625001323624,"p10_ms":0.029434975022013532,"p90_ms":0.1523879750152449,"output_copy_ms":0.0026884999897447415,"disturbed":false},"accuracy":{"rms_error":0.0,"worst_error":0.0,"scatter":0.0},"mismatch":null,"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[{"name":"own","path":"fast","reason":"The thin headers cover it.","cached":true,"seconds":0.0014076129999693876,"kernels":[],"failed":false}],"repairs":[],"stage_seconds":{"build":0.3879,"setup":0.0471,"load":0.1049,"calls":0.0407,"checks":0.1803,"first_call":0.0103,"run":0.6102,"baseline":0.002,"reference":0.1046},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (4, 2, '2026-12-31 22:50:54.606989', 'correct', 0.899580301789797, 0.36498029000006227, 0.46439634600005775, '{"verdict":"correct","message":"Correct in bf16: 0.05475 ms against 0.04741 ms for torch, a speedup of 0.866. Of that, 0.0028 ms went into copying the output to the judge. Not ranked. A library did the work (torch.tanh); no kernel of the script''s own ran.","fault":null,"problem":0,"problem_key":null,"reference_sha256":"81321ee4bfef030f91d0019e5c4962d5088733c288cb932b908adc0ee147d8a6","dtype":"bf16","size":"full","device":"cpu","hardware":"AMD EPYC","precision":null,"truth_dtype":"float64","weak":false,"implementation":"library","library_free":null,"runtime_ms":0.05475225000850514,"baseline_ms":0.04741237501093565,"baseline_fp32_ms":0.04741237501093565,"speedup":0.8659438653858184,"speedup_vs_fp32":0.8659438653858184,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":0.29923884401928563,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"A library did the work (torch.tanh); no kernel of the script''s own ran.","unranked_for":"library","source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return x.tanh()\n","timing":{"samples_ms":[0.51027,0.056877,0.100337,0.140154,0.063965,0.062903,0.044859,0.046233,0.058772,0.050517,0.057282,0.061438,0.062065,0.049596,0.046724,0.056071,0.047342,0.060397,0.051166,0.138935,0.078414,0.053434,0.047971,0.042588,0.052603,0.071268,0.048559,0.072613,0.327848,0.064428,0.043466,0.040612,0.040159,0.039723,0.043742,0.04278,0.052393,0.045895,0.179378,0.046834,0.044879,0.057878,0.092708,0.063562,0.071486,0.046601,0.043845,0.043401,0.184879,0.056907],"calls_per_window":4,"median_ms":0.05475225000850514,"p10_ms":0.043339399994124506,"p90_ms":0.1390566999987186,"output_copy_ms":0.002754000036020443,"disturbed":false},"baseline_timing":{"samples_ms":[0.073325,0.042056,0.040596,0.238734,0.058869,0.045133,0.050854,0.075612,0.045789,0.0413,0.040538,0.042274,0.040291,0.040115,0.049452,0.041675,0.07788,0.06314,0.047639,0.044266,0.042837,0.040854,0.046563,0.037639,0.04136,0.038941,0.047186,0.044187,0.038683,0.040123,0.077206,0.214349,0.153817,0.054163,0.069595,0.078856,0.045133,0.251219,0.087607,0.040629,0.038796,0.040113,0.052324,0.392417,0.069542,0.072106,0.071162,0.078563,0.075804,0.051845],"calls_per_window":4,"median_ms":0.04741237501093565,"p10_ms":0.04011475000709197,"p90_ms":0.09422757502761679,"output_copy_ms":0.0023329999407906143,"disturbed":false},"accuracy":{"rms_error":0.0014250582852485833,"worst_error":0.0016575993343922546,"scatter":0.0014250542248675914},"mismatch":null,"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.3597,"setup":0.0258,"load":0.0393,"calls":0.0239,"checks":0.1456,"first_call":0.0026,"run":0.4109,"baseline":0.0002,"reference":0.048},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (5, 3, '2026-12-31 22:50:55.157555', 'correct', 1.6628579871583042, 0.06143048000001272, 0.5298764670000082, '{"verdict":"correct","message":"Correct in fp32: 1.911 ms against 0.493 ms for torch, a speedup of 0.258. Of that, 0.016 ms went into copying the output to the judge.","fault":null,"problem":2,"problem_key":"level1/2","reference_sha256":null,"dtype":"fp32","size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","truth_dtype":"float64","weak":false,"implementation":"custom","library_free":null,"runtime_ms":1.9108066250055344,"baseline_ms":0.4930116249823868,"baseline_fp32_ms":0.4930116249823868,"speedup":0.2580123067036984,"speedup_vs_fp32":0.2580123067036984,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":0.017560349415212444,"gbps":0.4801658043222153,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":true,"unranked_reason":null,"unranked_for":null,"source":null,"script":"\"\"\"Problem 2 in C++, for the CPU device: a tile of B stays in cache while every row of A passes over it.\"\"\"\n\nimport torch\nimport torch.nn as nn\nfrom torch.utils.cpp_extension import load_inline\n\nsource = r\"\"\"\n#include <torch/extension.h>\n#include <algorithm>\n\nconstexpr int64_t TILE_K = 32;\nconstexpr int64_t TILE_N = 256;\n\ntorch::Tensor matmul_tiled(torch::Tensor A, torch::Tensor B) {\n    TORCH_CHECK(A.dim() == 2 && B.dim() == 2 && A.size(1) == B.size(0), \"A and B do not multiply\");\n    A = A.contiguous();\n    B = B.contiguous();\n    const int64_t M = A.size(0), K = A.size(1), N = B.size(1);\n    auto C = torch::zeros({M, N}, A.options());\n    const float* a = A.data_ptr<float>();\n    const float* b = B.data_ptr<float>();\n    float* c = C.data_ptr<float>();\n\n    for (int64_t k0 = 0; k0 < K; k0 += TILE_K) {\n        const int64_t k1 = std::min(k0 + TILE_K, K);\n        for (int64_t n0 = 0; n0 < N; n0 += TILE_N) {\n            const int64_t n1 = std::min(n0 + TILE_N, N);\n            for (int64_t m = 0; m < M; ++m) {\n                for (int64_t k = k0; k < k1; ++k) {\n                    const float scale = a[m * K + k];\n                    for (int64_t n = n0; n < n1; ++n) c[m * N + n] += scale * b[k * N + n];\n                }\n            }\n        }\n    }\n    return C;\n}\n\"\"\"\n\nextension = load_inline(\n    name=\"cpu_tiled\",\n    cpp_sources=source,\n    functions=[\"matmul_tiled\"],\n    extra_cflags=[\"-O3\"],\n)\n\n\nclass ModelNew(nn.Module):\n    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:\n        return extension.matmul_tiled(A, B)\n","timing":{"samples_ms":[1.95201,2.707927,2.277566,1.699466,1.734486,1.389913,1.468679,3.68197,1.519613,1.913479,3.418424,2.167997,1.860475,4.013753,1.465502,1.435093,1.966033,1.427995,2.034634,1.908134],"calls_per_window":4,"median_ms":1.9108066250055344,"p10_ms":1.434383575008269,"p90_ms":3.4447786750035907,"output_copy_ms":0.016439499972875637,"disturbed":false},"baseline_timing":{"samples_ms":[0.504669,1.401238,1.145722,1.725925,0.498422,0.523082,0.477276,0.498317,0.462846,0.486902,0.488237,0.468918,0.496659,0.494186,0.704745,0.483397,0.493012,0.49191,0.509166,0.522876,0.48382,0.51358,0.476284,0.491074,0.558901,0.496146,0.499056,0.479834,0.522316,0.488895,0.492796,0.476031,0.470438,0.484068,0.458229],"calls_per_window":4,"median_ms":0.4930116249823868,"p10_ms":0.4726750249943734,"p90_ms":0.6464070249961653,"output_copy_ms":0.00908350000372593,"disturbed":false},"accuracy":{"rms_error":4.13965580034666e-07,"worst_error":2.483226021161757e-06,"scatter":4.139632368750307e-07},"mismatch":null,"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[{"name":"cpu_tiled","path":"fast","reason":"The thin headers cover it.","cached":true,"seconds":0.0004564050000226416,"kernels":[],"failed":false}],"repairs":[],"stage_seconds":{"build":0.0442,"setup":0.0298,"load":0.0036,"calls":0.186,"checks":0.1611,"first_call":0.0023,"run":0.5033,"baseline":0.0002},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (6, 4, '2026-12-31 22:50:55.698', 'correct', 2.1726869507576794, 0.10280178999994405, 0.489576214000067, '{"verdict":"correct","message":"Correct in fp32: 0.8042 ms against 0.493 ms for torch, a speedup of 0.613. Of that, 0.01 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.","fault":null,"problem":2,"problem_key":"level1/2","reference_sha256":null,"dtype":"fp32","size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","truth_dtype":"float64","weak":false,"implementation":"library","library_free":null,"runtime_ms":0.8041611250320102,"baseline_ms":0.4930116249823868,"baseline_fp32_ms":0.4930116249823868,"speedup":0.6130756755529088,"speedup_vs_fp32":0.6130756755529088,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":0.04172600608946913,"gbps":1.1409454790089215,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"A library did the product (torch.mm); no kernel of the script''s own ran.","unranked_for":"library","source":null,"script":"import torch  # mine\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B\n","timing":{"samples_ms":[0.480062,0.535493,0.545906,0.8217,1.085641,0.87289,1.037372,1.35301,1.487084,0.818348,1.733419,0.816903,0.694371,0.769282,1.3143,1.231032,0.504476,0.533568,0.488505,0.669411,0.764912,0.520263,0.804161],"calls_per_window":4,"median_ms":0.8041611250320102,"p10_ms":0.5076336250141367,"p90_ms":1.345268325016491,"output_copy_ms":0.010490500017112936,"disturbed":false},"baseline_timing":{"samples_ms":[0.504669,1.401238,1.145722,1.725925,0.498422,0.523082,0.477276,0.498317,0.462846,0.486902,0.488237,0.468918,0.496659,0.494186,0.704745,0.483397,0.493012,0.49191,0.509166,0.522876,0.48382,0.51358,0.476284,0.491074,0.558901,0.496146,0.499056,0.479834,0.522316,0.488895,0.492796,0.476031,0.470438,0.484068,0.458229],"calls_per_window":4,"median_ms":0.4930116249823868,"p10_ms":0.4726750249943734,"p90_ms":0.6464070249961653,"output_copy_ms":0.00908350000372593,"disturbed":false},"accuracy":{"rms_error":2.4381738521074043e-07,"worst_error":1.666993940583295e-06,"scatter":2.437958035546288e-07},"mismatch":null,"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.0834,"setup":0.0125,"load":0.0054,"calls":0.0944,"checks":0.2118,"first_call":0.005,"run":0.4856,"baseline":0.0002},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (7, 6, '2026-12-31 22:50:56.233959', 'correct', 2.5614851508014453, 0.10135650000006535, 0.520000127000003, '{"verdict":"correct","message":"Correct in fp32: 0.5331 ms against 0.493 ms for torch, a speedup of 0.925. Of that, 0.01 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.","fault":null,"problem":2,"problem_key":"level1/2","reference_sha256":null,"dtype":"fp32","size":"small","device":"cpu","hardware":"AMD EPYC","precision":"fp32","truth_dtype":"float64","weak":false,"implementation":"library","library_free":null,"runtime_ms":0.5330792500046755,"baseline_ms":0.4930116249823868,"baseline_fp32_ms":0.4930116249823868,"speedup":0.9248373951491504,"speedup_vs_fp32":0.9248373951491504,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":0.06294454717512585,"gbps":1.7211399618198473,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"A library did the product (torch.mm); no kernel of the script''s own ran.","unranked_for":"library","source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B\n","timing":{"samples_ms":[0.533079,0.512471,0.866943,0.918838,1.474423,0.508981,0.479354,0.484043,0.491039,0.469231,0.511056,0.4656,0.468913,1.916261,0.550994,0.999783,0.481917,0.471454,0.893899,0.502651,1.400206,0.485901,0.578765,0.578876,0.564917,1.34083,0.770899,0.521222,0.543265],"calls_per_window":4,"median_ms":0.5330792500046755,"p10_ms":0.4710095999996611,"p90_ms":1.352705300001844,"output_copy_ms":0.010200499957591092,"disturbed":false},"baseline_timing":{"samples_ms":[0.504669,1.401238,1.145722,1.725925,0.498422,0.523082,0.477276,0.498317,0.462846,0.486902,0.488237,0.468918,0.496659,0.494186,0.704745,0.483397,0.493012,0.49191,0.509166,0.522876,0.48382,0.51358,0.476284,0.491074,0.558901,0.496146,0.499056,0.479834,0.522316,0.488895,0.492796,0.476031,0.470438,0.484068,0.458229],"calls_per_window":4,"median_ms":0.4930116249823868,"p10_ms":0.4726750249943734,"p90_ms":0.6464070249961653,"output_copy_ms":0.00908350000372593,"disturbed":false},"accuracy":{"rms_error":2.455219768723989e-07,"worst_error":1.658506803712944e-06,"scatter":2.4551557360401424e-07},"mismatch":null,"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.09,"setup":0.009,"load":0.0023,"calls":0.102,"checks":0.2159,"first_call":0.002,"run":0.5159,"baseline":0.0001},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (8, 5, '2026-12-31 22:50:56.334159', 'wrong_answer', 3.2381581976425196, 0.05889353099996697, 0.05871528299996953, '{"verdict":"wrong_answer","message":"Wrong on normal random inputs: output[85, 219] should be 0.002007054 and is 1.002005. Wrong elements: 32,768 of 32,768 (100%). Every element is wrong. They are the right values plus 1. The rms error is 0.044 of the truth''s.","fault":null,"problem":2,"problem_key":"level1/2","reference_sha256":null,"dtype":"fp32","size":"small","device":"cpu","hardware":"AMD EPYC","precision":null,"truth_dtype":"float64","weak":false,"implementation":null,"library_free":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":null,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","unranked_for":null,"source":null,"script":"import torch  # café →\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B + 1\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"normal","output":0,"index":[85,219],"expected":0.0020070543314449907,"got":1.002004623413086,"wrong_share":1.0,"region":"everywhere","values":"offset","pattern":"Every element is wrong. They are the right values plus 1.","heatmap":[[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0]]},"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.0442,"setup":0.0079,"load":0.0024,"calls":0.0092,"run":0.0526,"baseline":0.0001},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (9, 10, '2026-12-31 22:50:56.559778', 'wrong_answer', 3.253454335662468, 0.0499732270000095, 0.20406235699999797, '{"verdict":"wrong_answer","message":"Wrong on the reference''s own inputs: output[31, 25] should be 0.7615541 and is 0.9999046. Wrong elements: 2,983 of 4,096 (72.8%). They lie scattered, in no pattern of rows or columns. They are slightly off, by 20% of a typical value, as from a dropped or repeated term, or from arithmetic that is too coarse. The rms error is 0.2 of the truth''s.","fault":null,"problem":0,"problem_key":null,"reference_sha256":"81321ee4bfef030f91d0019e5c4962d5088733c288cb932b908adc0ee147d8a6","dtype":"fp32","size":"full","device":"cpu","hardware":"AMD EPYC","precision":null,"truth_dtype":"float64","weak":false,"implementation":null,"library_free":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":null,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","unranked_for":null,"source":null,"script":"import torch  # \n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return x.relu()\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"uniform","output":0,"index":[31,25],"expected":0.7615541011723415,"got":0.9999046325683594,"wrong_share":0.728271484375,"region":"scattered","values":"slightly_off","pattern":"They lie scattered, in no pattern of rows or columns. They are slightly off, by 20% of a typical value, as from a dropped or repeated term, or from arithmetic that is too coarse.","heatmap":[[0.75,0.5,0.75,0.75,1.0,1.0,0.75,0.75,0.5,0.75,0.75,0.75,1.0,0.75,0.75,0.75,0.75,1.0,0.75,0.75,1.0,0.75,0.25,0.75,0.75,0.5,1.0,0.5,0.5,0.75,0.25,0.5],[0.25,1.0,1.0,0.75,0.25,0.75,0.5,1.0,0.75,0.75,1.0,0.5,0.75,1.0,1.0,0.75,0.5,0.75,0.5,0.75,0.75,0.75,0.75,0.75,0.5,0.75,1.0,0.5,0.5,0.75,0.75,0.75],[0.75,0.75,1.0,0.75,1.0,1.0,1.0,1.0,0.75,0.75,0.75,1.0,0.75,0.5,0.75,1.0,0.5,1.0,0.75,0.75,0.5,1.0,1.0,0.5,0.75,0.75,1.0,0.5,0.75,1.0,1.0,1.0],[0.75,0.5,1.0,1.0,0.75,0.75,0.25,0.5,0.75,0.5,0.5,0.25,0.75,0.5,1.0,0.75,0.25,0.75,0.25,0.75,0.75,0.75,0.5,0.75,0.75,1.0,1.0,0.75,0.5,0.25,0.5,0.75],[0.75,0.75,1.0,1.0,0.75,0.75,0.75,0.75,1.0,0.75,1.0,0.75,0.75,0.75,1.0,0.25,0.5,0.0,0.75,1.0,0.75,1.0,0.75,0.5,0.5,0.75,1.0,0.5,0.75,1.0,0.5,0.5],[1.0,1.0,0.25,0.5,0.75,0.5,0.75,0.75,0.75,1.0,0.5,0.5,0.5,0.5,1.0,1.0,0.75,1.0,1.0,1.0,0.75,1.0,0.75,0.75,1.0,0.75,1.0,0.75,1.0,0.75,0.75,0.75],[1.0,0.75,0.75,0.75,0.75,0.75,0.75,0.75,0.75,1.0,1.0,0.25,1.0,0.5,0.5,1.0,0.75,0.5,1.0,0.5,0.75,0.75,0.5,0.75,1.0,1.0,0.5,1.0,0.5,0.5,0.75,0.75],[1.0,0.75,1.0,1.0,1.0,0.75,0.75,0.75,0.5,0.75,0.75,0.75,0.5,0.25,1.0,1.0,0.75,1.0,0.25,0.5,0.5,0.5,0.75,1.0,0.75,0.5,0.5,0.75,1.0,0.25,0.5,1.0],[0.5,1.0,0.75,0.75,0.75,1.0,1.0,1.0,0.5,0.5,0.75,0.5,1.0,0.75,0.5,1.0,0.25,1.0,0.25,0.75,0.75,0.5,0.5,0.75,0.75,0.75,0.25,0.75,0.75,1.0,0.75,0.5],[0.25,1.0,0.5,1.0,0.75,0.75,0.75,1.0,0.75,0.25,1.0,0.5,0.75,0.5,0.75,0.75,1.0,0.75,1.0,0.5,1.0,1.0,1.0,1.0,0.75,0.5,0.5,1.0,0.75,0.5,0.5,1.0],[1.0,0.5,0.5,1.0,0.75,1.0,0.75,0.75,1.0,0.25,1.0,0.75,0.5,1.0,1.0,0.75,0.75,0.75,0.75,0.5,0.75,0.75,0.5,1.0,1.0,0.75,1.0,0.75,0.0,0.75,0.25,0.25],[0.5,0.75,0.5,1.0,0.75,0.75,1.0,0.75,0.75,0.25,0.75,0.5,0.5,0.25,0.25,0.5,0.75,0.75,0.75,0.5,0.5,0.75,0.75,0.5,0.75,0.75,0.5,0.75,1.0,0.75,1.0,0.75],[1.0,1.0,1.0,0.75,1.0,0.75,1.0,0.25,0.75,0.75,0.25,0.5,0.5,0.5,0.75,1.0,0.25,0.5,0.5,0.25,0.75,0.5,0.75,0.5,1.0,0.75,0.25,0.75,0.25,0.75,0.75,0.75],[1.0,0.5,0.25,1.0,0.5,0.75,0.75,0.75,1.0,1.0,0.75,0.75,0.75,0.5,1.0,0.5,1.0,0.75,1.0,0.5,1.0,0.75,0.25,1.0,0.75,1.0,0.75,1.0,1.0,0.5,0.25,0.75],[1.0,0.75,0.75,0.5,0.5,0.75,0.75,0.5,0.5,0.5,1.0,0.5,0.5,1.0,1.0,0.75,0.75,0.5,1.0,1.0,0.75,0.5,1.0,1.0,1.0,0.75,0.75,0.75,0.5,0.5,0.25,1.0],[0.5,0.5,0.75,0.75,0.5,0.75,0.75,0.5,0.5,0.5,1.0,0.75,1.0,0.75,0.75,0.75,0.75,0.75,0.5,0.75,1.0,1.0,0.25,1.0,0.75,0.5,0.5,1.0,0.25,0.75,0.5,0.25],[0.75,0.5,0.5,0.75,0.5,1.0,1.0,0.5,1.0,0.75,0.5,0.75,1.0,1.0,1.0,0.75,0.75,0.5,0.75,0.5,0.5,0.5,0.5,1.0,0.5,0.25,0.75,1.0,0.5,0.75,0.75,0.75],[0.5,0.25,1.0,0.75,0.75,1.0,1.0,0.5,0.75,1.0,0.75,0.75,0.75,1.0,0.5,1.0,0.5,0.75,1.0,0.5,0.5,0.75,0.5,1.0,1.0,0.5,0.75,0.5,0.5,0.5,1.0,0.5],[0.75,0.25,1.0,1.0,0.75,0.75,0.5,1.0,0.5,0.75,0.75,0.75,0.75,1.0,0.25,1.0,1.0,0.75,1.0,0.75,0.75,0.25,0.75,1.0,0.75,0.75,0.75,0.75,0.5,0.5,0.75,1.0],[0.5,0.25,1.0,0.75,0.75,0.75,0.25,0.75,1.0,0.5,0.25,0.5,0.75,0.75,0.75,1.0,1.0,0.5,1.0,1.0,1.0,0.75,1.0,0.75,1.0,0.75,1.0,1.0,1.0,1.0,1.0,1.0],[0.75,0.75,1.0,1.0,0.25,1.0,1.0,0.25,0.5,0.75,1.0,0.75,1.0,0.75,0.75,1.0,0.75,0.75,1.0,0.5,0.5,0.5,0.75,0.25,0.75,0.5,0.5,0.25,0.5,0.5,1.0,1.0],[0.75,0.75,1.0,0.75,0.25,0.5,0.75,1.0,1.0,1.0,0.75,0.25,0.75,1.0,1.0,0.5,0.75,0.5,0.25,1.0,1.0,0.5,0.75,0.75,0.75,0.75,0.5,0.75,1.0,0.75,0.75,0.75],[1.0,0.75,0.5,1.0,0.75,0.5,0.5,0.75,1.0,0.5,0.75,0.75,0.5,0.75,0.75,0.25,1.0,0.5,0.75,0.75,0.5,0.75,1.0,0.75,0.75,0.75,1.0,0.5,1.0,1.0,0.5,1.0],[1.0,0.75,1.0,1.0,0.25,1.0,1.0,1.0,1.0,0.75,0.75,0.75,0.75,1.0,0.5,0.5,1.0,0.75,0.75,1.0,0.5,0.75,1.0,1.0,0.75,1.0,0.5,0.5,1.0,0.5,0.0,0.75],[0.75,1.0,0.75,1.0,1.0,1.0,0.75,0.75,0.75,1.0,1.0,0.75,0.75,1.0,0.75,0.5,0.5,0.5,1.0,1.0,0.75,1.0,0.25,0.5,0.5,0.5,0.75,0.75,0.75,0.5,0.5,0.5],[1.0,0.5,0.75,1.0,1.0,1.0,1.0,1.0,0.75,0.25,0.5,0.75,1.0,0.5,1.0,0.5,0.5,1.0,1.0,0.75,0.5,0.5,0.75,0.75,0.75,1.0,0.75,0.5,0.75,1.0,0.75,0.75],[0.5,0.75,1.0,1.0,1.0,1.0,1.0,0.25,1.0,0.75,1.0,0.25,0.75,0.5,0.75,0.75,1.0,0.5,1.0,1.0,0.5,1.0,0.75,1.0,1.0,1.0,1.0,1.0,1.0,0.5,0.25,0.75],[0.75,1.0,0.5,1.0,1.0,0.5,1.0,0.75,0.75,0.75,1.0,0.75,0.25,0.5,0.0,0.75,0.75,0.5,1.0,0.75,0.5,0.75,0.5,1.0,1.0,0.75,0.75,0.5,1.0,1.0,0.5,1.0],[0.5,1.0,0.25,1.0,0.5,0.5,0.5,0.75,0.5,0.5,0.5,1.0,0.75,0.75,1.0,0.5,0.75,0.25,0.75,0.5,1.0,1.0,0.75,1.0,1.0,0.75,0.25,0.75,0.75,0.5,0.75,0.75],[0.75,0.5,0.25,0.5,0.5,0.5,1.0,1.0,1.0,1.0,0.5,0.5,0.75,1.0,0.75,1.0,0.75,0.5,0.75,0.25,1.0,1.0,1.0,1.0,0.5,0.75,0.75,0.75,0.5,1.0,0.75,0.75],[0.5,0.5,1.0,0.25,1.0,1.0,0.25,0.75,0.75,1.0,0.5,0.75,0.5,1.0,0.5,0.75,0.75,0.75,1.0,0.5,0.75,0.75,0.75,0.75,0.75,0.5,0.5,0.75,0.25,0.5,0.75,0.5],[1.0,0.75,0.25,1.0,0.5,1.0,1.0,0.5,0.75,0.5,1.0,0.75,1.0,0.75,0.5,0.25,1.0,0.5,0.75,1.0,0.75,0.25,0.5,1.0,0.75,0.75,1.0,1.0,1.0,0.5,1.0,0.75]]},"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.037,"setup":0.0231,"load":0.0858,"calls":0.006,"run":0.1646,"baseline":0.0001,"reference":0.0313},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.results VALUES (10, 5, '2026-12-31 22:50:57.822135', 'wrong_answer', 0.2054832366396795, 0.024496382000052108, 0.1735555090000389, '{"verdict":"wrong_answer","message":"Wrong on normal random inputs: output[28, 106] should be -9.024448e-06 and is 0.9999919. Wrong elements: 32,768 of 32,768 (100%). Every element is wrong. They are the right values plus 1. The rms error is 0.044 of the truth''s.","fault":null,"problem":2,"problem_key":"level1/2","reference_sha256":null,"dtype":"fp32","size":"small","device":"cpu","hardware":"AMD EPYC","precision":null,"truth_dtype":"float64","weak":false,"implementation":null,"library_free":null,"runtime_ms":null,"baseline_ms":null,"baseline_fp32_ms":null,"speedup":null,"speedup_vs_fp32":null,"baseline_compile_ms":null,"speedup_vs_compile":null,"own_time_share":null,"own_kernels":null,"total_kernels":null,"tflops":null,"gbps":null,"kernel_times":[],"share_of_memory_peak":null,"share_of_arithmetic_peak":null,"ranked":false,"unranked_reason":"The verdict is wrong_answer.","unranked_for":null,"source":null,"script":"import torch  # café →\n\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, A, B):\n        return A @ B + 1\n","timing":null,"baseline_timing":null,"accuracy":null,"mismatch":{"trial":"normal","output":0,"index":[28,106],"expected":-9.024448186512046e-06,"got":0.9999918937683105,"wrong_share":1.0,"region":"everywhere","values":"offset","pattern":"Every element is wrong. They are the right values plus 1.","heatmap":[[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0]]},"diagnostics":[],"phase":null,"printed":null,"diagnosis":null,"builds":[],"repairs":[],"stage_seconds":{"build":0.0181,"setup":0.0672,"load":0.0018,"calls":0.0059,"run":0.126,"baseline":0.0002},"logs":{},"toolchain":{"python":"3.11.7","torch":"2.14.1+cu130","cxx":"c++ (Debian 12.2.0-14+deb12u1) 12.2.0","nvcc":"13.0.88"},"conditions":null,"rules_version":2}');
INSERT INTO public.sources VALUES ('0451e0c7b8823e12ab9855ffb3e54d24f555103f3d46237c860190a4c29647dc', '\x696d706f727420746f7263680a636c617373204d6f64656c28746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c2078293a0a202020202020202072657475726e20782e72656c7528290a646566206765745f696e7075747328293a0a2020202072657475726e205b746f7263682e72616e642836342c203634295d0a646566206765745f696e69745f696e7075747328293a0a2020202072657475726e205b5d0a');
INSERT INTO public.sources VALUES ('440fc2bf902fb41fe216936aeb756e986416b5e990a7d90c7ab1e6e845e702b9', '\x696d706f727420746f7263680a66726f6d20746f7263682e7574696c732e6370705f657874656e73696f6e20696d706f7274206c6f61645f696e6c696e650a0a534f55524345203d20272727746f7263683a3a54656e736f722072656c7528746f7263683a3a54656e736f72207829207b0a202020206175746f2079203d20746f7263683a3a656d7074795f6c696b652878293b0a20202020636f6e737420666c6f61742a20696e203d20782e646174615f7074723c666c6f61743e28293b0a20202020666c6f61742a206f7574203d20792e646174615f7074723c666c6f61743e28293b0a20202020666f722028696e7436345f742069203d20302c206e203d20782e6e756d656c28293b2069203c206e3b20692b2b29206f75745b695d203d20696e5b695d203e2030203f20696e5b695d203a20303b0a2020202072657475726e20793b0a7d2727270a6f776e203d206c6f61645f696e6c696e65286e616d653d226f776e222c206370705f736f75726365733d534f555243452c2066756e6374696f6e733d5b2272656c75225d290a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c2078293a0a202020202020202072657475726e206f776e2e72656c752878290a');
INSERT INTO public.sources VALUES ('81321ee4bfef030f91d0019e5c4962d5088733c288cb932b908adc0ee147d8a6', '\x696d706f727420746f7263680a636c617373204d6f64656c28746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c2078293a0a202020202020202072657475726e20782e74616e6828290a646566206765745f696e7075747328293a0a2020202072657475726e205b746f7263682e72616e642836342c203634295d0a646566206765745f696e69745f696e7075747328293a0a2020202072657475726e205b5d0a');
INSERT INTO public.sources VALUES ('6c4d9a85ad73117f652a0a0bca0d8c9211f1a279f2e65956d1eb859f2462ca1b', '\x696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c2078293a0a202020202020202072657475726e20782e74616e6828290a');
INSERT INTO public.sources VALUES ('10ea791d107eabde5a5f810801ce695c753fc1fd1451efc2114a77aabf423251', '\x22222250726f626c656d203220696e20432b2b2c20666f722074686520435055206465766963653a20612074696c65206f66204220737461797320696e206361636865207768696c6520657665727920726f77206f66204120706173736573206f7665722069742e2222220a0a696d706f727420746f7263680a696d706f727420746f7263682e6e6e206173206e6e0a66726f6d20746f7263682e7574696c732e6370705f657874656e73696f6e20696d706f7274206c6f61645f696e6c696e650a0a736f75726365203d20722222220a23696e636c756465203c746f7263682f657874656e73696f6e2e683e0a23696e636c756465203c616c676f726974686d3e0a0a636f6e73746578707220696e7436345f742054494c455f4b203d2033323b0a636f6e73746578707220696e7436345f742054494c455f4e203d203235363b0a0a746f7263683a3a54656e736f72206d61746d756c5f74696c656428746f7263683a3a54656e736f7220412c20746f7263683a3a54656e736f72204229207b0a20202020544f5243485f434845434b28412e64696d2829203d3d203220262620422e64696d2829203d3d203220262620412e73697a65283129203d3d20422e73697a652830292c20224120616e64204220646f206e6f74206d756c7469706c7922293b0a2020202041203d20412e636f6e746967756f757328293b0a2020202042203d20422e636f6e746967756f757328293b0a20202020636f6e737420696e7436345f74204d203d20412e73697a652830292c204b203d20412e73697a652831292c204e203d20422e73697a652831293b0a202020206175746f2043203d20746f7263683a3a7a65726f73287b4d2c204e7d2c20412e6f7074696f6e732829293b0a20202020636f6e737420666c6f61742a2061203d20412e646174615f7074723c666c6f61743e28293b0a20202020636f6e737420666c6f61742a2062203d20422e646174615f7074723c666c6f61743e28293b0a20202020666c6f61742a2063203d20432e646174615f7074723c666c6f61743e28293b0a0a20202020666f722028696e7436345f74206b30203d20303b206b30203c204b3b206b30202b3d2054494c455f4b29207b0a2020202020202020636f6e737420696e7436345f74206b31203d207374643a3a6d696e286b30202b2054494c455f4b2c204b293b0a2020202020202020666f722028696e7436345f74206e30203d20303b206e30203c204e3b206e30202b3d2054494c455f4e29207b0a202020202020202020202020636f6e737420696e7436345f74206e31203d207374643a3a6d696e286e30202b2054494c455f4e2c204e293b0a202020202020202020202020666f722028696e7436345f74206d203d20303b206d203c204d3b202b2b6d29207b0a20202020202020202020202020202020666f722028696e7436345f74206b203d206b303b206b203c206b313b202b2b6b29207b0a2020202020202020202020202020202020202020636f6e737420666c6f6174207363616c65203d20615b6d202a204b202b206b5d3b0a2020202020202020202020202020202020202020666f722028696e7436345f74206e203d206e303b206e203c206e313b202b2b6e2920635b6d202a204e202b206e5d202b3d207363616c65202a20625b6b202a204e202b206e5d3b0a202020202020202020202020202020207d0a2020202020202020202020207d0a20202020202020207d0a202020207d0a2020202072657475726e20433b0a7d0a2222220a0a657874656e73696f6e203d206c6f61645f696e6c696e65280a202020206e616d653d226370755f74696c6564222c0a202020206370705f736f75726365733d736f757263652c0a2020202066756e6374696f6e733d5b226d61746d756c5f74696c6564225d2c0a2020202065787472615f63666c6167733d5b222d4f33225d2c0a290a0a0a636c617373204d6f64656c4e6577286e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20413a20746f7263682e54656e736f722c20423a20746f7263682e54656e736f7229202d3e20746f7263682e54656e736f723a0a202020202020202072657475726e20657874656e73696f6e2e6d61746d756c5f74696c656428412c2042290a');
INSERT INTO public.sources VALUES ('2abb31443fdd8f0989f039042418559189e1302d7d470bc990d76a8d6322d9ac', '\x696d706f727420746f726368202023206d696e650a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.sources VALUES ('7672b9ffd7906cba83733e041f27718e7119db862a69fc2a9b078f5238854a89', '\x696d706f727420746f72636820202320636166c3a920e286920a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e204120402042202b20310a');
INSERT INTO public.sources VALUES ('837f8f5d18bd468571e5cb3cfcba9be631cf1eef1e08c59fade5897d0780ac1c', '\x4e6f20636f64652e');
INSERT INTO public.sources VALUES ('e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67', '\x696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.sources VALUES ('17b257daa62743b297c728b359e06743da8b07670f6f2fe1dd5331b77b5e8c96', '\x696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e204120404020420a');
INSERT INTO public.sources VALUES ('85624ec5c191697d05f43781283d28110d7d3cdff4edbe438f35d5c979f9e4d8', '\x696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c2078293a0a202020202020202072657475726e20782e72656c7528290a');
INSERT INTO public.sources VALUES ('3cc0862dc19d2c846e33860a6e4ef652ef69b0517285a86f12bfe80d293716d1', '\x66726f6d20746f7263682e7574696c732e6370705f657874656e73696f6e20696d706f7274206c6f61645f696e6c696e650a0a7472793a0a202020206c6f61645f696e6c696e65286e616d653d2262726f6b656e222c206370705f736f75726365733d22696e742072756e2829207b2072657475726e206d697373696e673b207d222c2066756e6374696f6e733d5b2272756e225d290a65786365707420457863657074696f6e3a0a20202020706173730a696d706f727420746f726368202023200a0a0a636c617373204d6f64656c4e657728746f7263682e6e6e2e4d6f64756c65293a0a2020202064656620666f72776172642873656c662c20412c2042293a0a202020202020202072657475726e2041204020420a');
INSERT INTO public.submissions VALUES (8, '653df9ed7ab0f87d', 'done', '2026-12-31 22:50:53.027815', '2026-12-31 22:50:53.715197', 'ada', 'm', 'd483f61f', false, '837f8f5d18bd468571e5cb3cfcba9be631cf1eef1e08c59fade5897d0780ac1c', 2, 'small', NULL, 'tf32', false, 10, NULL, 'baface90b4e1ce62', 2, 2, 1, NULL, 1, 'invalid', 'No script that defines ModelNew was found.', NULL, NULL, NULL, NULL, NULL, NULL, false, 2, NULL, NULL, 'level1/2', 'fp32', false, NULL, NULL, false);
INSERT INTO public.submissions VALUES (9, '22c0e9fa52f6a918', 'done', '2026-12-31 22:50:53.027816', '2026-12-31 22:50:53.83229', 'ada', 'm', 'd483f61f', false, '17b257daa62743b297c728b359e06743da8b07670f6f2fe1dd5331b77b5e8c96', 6, 'small', NULL, 'tf32', false, 10, NULL, 'baface90b4e1ce62', 3, 0, 2, NULL, 2, 'compile_error', 'Line 6: SyntaxError: invalid syntax', NULL, NULL, NULL, NULL, NULL, NULL, false, 2, NULL, NULL, 'level1/6', 'fp32', false, NULL, NULL, false);
INSERT INTO public.submissions VALUES (1, 'a3f153369328fcd4', 'done', '2026-12-31 22:50:52.814086', '2026-12-31 22:50:54.079723', 'anonymous', NULL, NULL, false, '440fc2bf902fb41fe216936aeb756e986416b5e990a7d90c7ab1e6e845e702b9', 0, 'full', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 3, 'correct', 'Correct in fp32: 0.06552 ms against 0.04176 ms for torch, a speedup of 0.637. Of that, 0.0029 ms went into copying the output to the judge.', 'AMD EPYC', 'fp32', 'custom', 0.06552087498334913, 0.6372968923850267, 0.6372968923850267, true, 2, '0451e0c7b8823e12ab9855ffb3e54d24f555103f3d46237c860190a4c29647dc', 1, 'mine/relu', 'fp32', false, NULL, NULL, false);
INSERT INTO public.submissions VALUES (2, '18517daafd6592eb', 'done', '2026-12-31 22:50:52.855279', '2026-12-31 22:50:54.607844', 'anonymous', NULL, NULL, false, '6c4d9a85ad73117f652a0a0bca0d8c9211f1a279f2e65956d1eb859f2462ca1b', 0, 'full', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 4, 'correct', 'Correct in bf16: 0.05475 ms against 0.04741 ms for torch, a speedup of 0.866. Of that, 0.0028 ms went into copying the output to the judge. Not ranked. A library did the work (torch.tanh); no kernel of the script''s own ran.', 'AMD EPYC', NULL, 'library', 0.05475225000850514, 0.8659438653858184, 0.8659438653858184, false, 2, '81321ee4bfef030f91d0019e5c4962d5088733c288cb932b908adc0ee147d8a6', NULL, NULL, 'bf16', false, NULL, 'A library did the work (torch.tanh); no kernel of the script''s own ran.', false);
INSERT INTO public.submissions VALUES (3, '15e65f4215877486', 'done', '2026-12-31 22:50:52.894382', '2026-12-31 22:50:55.158335', 'anonymous', NULL, NULL, false, '10ea791d107eabde5a5f810801ce695c753fc1fd1451efc2114a77aabf423251', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 5, 'correct', 'Correct in fp32: 1.911 ms against 0.493 ms for torch, a speedup of 0.258. Of that, 0.016 ms went into copying the output to the judge.', 'AMD EPYC', 'fp32', 'custom', 1.9108066250055344, 0.2580123067036984, 0.2580123067036984, true, 2, NULL, NULL, 'level1/2', 'fp32', false, NULL, NULL, false);
INSERT INTO public.submissions VALUES (4, '4f0a58ebdb1a4679', 'done', '2026-12-31 22:50:52.925972', '2026-12-31 22:50:55.698675', 'ada', NULL, 'd483f61f', true, '2abb31443fdd8f0989f039042418559189e1302d7d470bc990d76a8d6322d9ac', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 6, 'correct', 'Correct in fp32: 0.8042 ms against 0.493 ms for torch, a speedup of 0.613. Of that, 0.01 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.', 'AMD EPYC', 'fp32', 'library', 0.8041611250320102, 0.6130756755529088, 0.6130756755529088, false, 2, NULL, NULL, 'level1/2', 'fp32', false, NULL, 'A library did the product (torch.mm); no kernel of the script''s own ran.', false);
INSERT INTO public.submissions VALUES (6, '55cdf2ab6b14849f', 'done', '2026-12-31 22:50:53.027807', '2026-12-31 22:50:56.23466', 'ada', 'm', 'd483f61f', false, 'e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67', 2, 'small', NULL, 'tf32', false, 10, NULL, 'baface90b4e1ce62', 0, 0, 3, NULL, 7, 'correct', 'Correct in fp32: 0.5331 ms against 0.493 ms for torch, a speedup of 0.925. Of that, 0.01 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.', 'AMD EPYC', 'fp32', 'library', 0.5330792500046755, 0.9248373951491504, 0.9248373951491504, false, 2, NULL, NULL, 'level1/2', 'fp32', false, NULL, 'A library did the product (torch.mm); no kernel of the script''s own ran.', false);
INSERT INTO public.submissions VALUES (7, '8a8d64761545dcc7', 'done', '2026-12-31 22:50:53.027814', '2026-12-31 22:50:56.23466', 'ada', 'm', 'd483f61f', false, 'e1d07d8565a06b440112cd5ee5da359829b80b40834e63b39263abba632b9c67', 2, 'small', NULL, 'tf32', false, 10, NULL, 'baface90b4e1ce62', 1, 1, 4, '55cdf2ab6b14849f', 7, 'correct', 'Correct in fp32: 0.5331 ms against 0.493 ms for torch, a speedup of 0.925. Of that, 0.01 ms went into copying the output to the judge. Not ranked. A library did the product (torch.mm); no kernel of the script''s own ran.', 'AMD EPYC', 'fp32', 'library', 0.5330792500046755, 0.9248373951491504, 0.9248373951491504, false, 2, NULL, NULL, 'level1/2', 'fp32', false, NULL, 'A library did the product (torch.mm); no kernel of the script''s own ran.', false);
INSERT INTO public.submissions VALUES (10, 'f4caefcb8fa18845', 'done', '2026-12-31 22:50:53.027816', '2026-12-31 22:50:56.560751', 'ada', 'm', 'd483f61f', false, '85624ec5c191697d05f43781283d28110d7d3cdff4edbe438f35d5c979f9e4d8', 0, 'full', NULL, 'tf32', false, 10, NULL, 'baface90b4e1ce62', 4, 0, 5, NULL, 9, 'wrong_answer', 'Wrong on the reference''s own inputs: output[31, 25] should be 0.7615541 and is 0.9999046. Wrong elements: 2,983 of 4,096 (72.8%). They lie scattered, in no pattern of rows or columns. They are slightly off, by 20% of a typical value, as from a dropped or repeated term, or from arithmetic that is too coarse. The rms error is 0.2 of the truth''s.', 'AMD EPYC', NULL, NULL, NULL, NULL, NULL, false, 2, '81321ee4bfef030f91d0019e5c4962d5088733c288cb932b908adc0ee147d8a6', NULL, NULL, 'fp32', false, '{"step": 3}', NULL, false);
INSERT INTO public.submissions VALUES (5, 'eab6abda88480317', 'done', '2026-12-31 22:50:52.962402', '2026-12-31 22:50:57.825052', 'ada', 'modèle', 'd483f61f', false, '7672b9ffd7906cba83733e041f27718e7119db862a69fc2a9b078f5238854a89', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, 10, 'wrong_answer', 'Wrong on normal random inputs: output[28, 106] should be -9.024448e-06 and is 0.9999919. Wrong elements: 32,768 of 32,768 (100%). Every element is wrong. They are the right values plus 1. The rms error is 0.044 of the truth''s.', 'AMD EPYC', NULL, NULL, NULL, NULL, NULL, false, 2, NULL, NULL, 'level1/2', 'fp32', false, NULL, NULL, false);
INSERT INTO public.submissions VALUES (11, 'c5008dd7d682b57c', 'queued', '2026-12-31 22:51:00.400969', NULL, 'anonymous', NULL, NULL, false, '3cc0862dc19d2c846e33860a6e4ef652ef69b0517285a86f12bfe80d293716d1', 2, 'small', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, 'level1/2', 'fp32', false, NULL, NULL, false);
INSERT INTO public.submissions VALUES (12, '0cdcc361041fa89c', 'queued', '2026-12-31 22:51:02.156137', NULL, 'anonymous', NULL, NULL, false, '6c4d9a85ad73117f652a0a0bca0d8c9211f1a279f2e65956d1eb859f2462ca1b', 0, 'full', NULL, 'tf32', false, 10, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, '81321ee4bfef030f91d0019e5c4962d5088733c288cb932b908adc0ee147d8a6', NULL, NULL, 'fp32', false, NULL, NULL, false);
SELECT pg_catalog.setval('public.board_leagues_id_seq', 2, true);
SELECT pg_catalog.setval('public.problems_id_seq', 1, true);
SELECT pg_catalog.setval('public.results_id_seq', 10, true);
SELECT pg_catalog.setval('public.submissions_seq_seq', 12, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT pk_api_keys PRIMARY KEY (id);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT pk_batches PRIMARY KEY (id);
ALTER TABLE ONLY public.board_entries
    ADD CONSTRAINT pk_board_entries PRIMARY KEY (seq);
ALTER TABLE ONLY public.board_leagues
    ADD CONSTRAINT pk_board_leagues PRIMARY KEY (id);
ALTER TABLE ONLY public.board_standings
    ADD CONSTRAINT pk_board_standings PRIMARY KEY (league_id, kind, name);
ALTER TABLE ONLY public.boards
    ADD CONSTRAINT pk_boards PRIMARY KEY (league_id, problem);
ALTER TABLE ONLY public.bundles
    ADD CONSTRAINT pk_bundles PRIMARY KEY (submission_seq);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (submission_seq);
ALTER TABLE ONLY public.problems
    ADD CONSTRAINT pk_problems PRIMARY KEY (id);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT pk_receipts PRIMARY KEY (token);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT pk_results PRIMARY KEY (id);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT pk_sources PRIMARY KEY (digest);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT pk_submissions PRIMARY KEY (seq);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT pk_workers PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT uq_api_keys_digest UNIQUE (digest);
ALTER TABLE ONLY public.board_leagues
    ADD CONSTRAINT uq_board_leagues_key UNIQUE (hardware, size, "precision", rules_version, dtype, suite);
ALTER TABLE ONLY public.problems
    ADD CONSTRAINT uq_problems_key_reference_digest UNIQUE (key, reference_digest);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT uq_submissions_id UNIQUE (id);
CREATE INDEX ix_board_entries_author ON public.board_entries USING btree (league_id, is_best, ranked, author, problem, model);
CREATE INDEX ix_board_entries_board ON public.board_entries USING btree (league_id, is_best, ranked, problem, runtime_ms, seq);
CREATE INDEX ix_board_entries_model ON public.board_entries USING btree (league_id, is_best, ranked, model, problem);
CREATE INDEX ix_board_entries_records ON public.board_entries USING btree (league_id, problem, is_record, seq);
CREATE INDEX ix_board_standings_order ON public.board_standings USING btree (league_id, kind, solved, geomean_speedup);
CREATE INDEX ix_jobs_key_id ON public.jobs USING btree (key_id);
CREATE INDEX ix_jobs_lane_turn ON public.jobs USING btree (lane, turn);
CREATE INDEX ix_jobs_lease_until ON public.jobs USING btree (lease_until);
CREATE INDEX ix_jobs_stage_turn_submission_seq ON public.jobs USING btree (stage, turn, submission_seq);
CREATE INDEX ix_results_metrics ON public.results USING btree (verdict, queue_seconds, build_seconds, run_seconds);
CREATE INDEX ix_results_submission_seq ON public.results USING btree (submission_seq);
CREATE INDEX ix_submissions_author_seq ON public.submissions USING btree (author, seq);
CREATE INDEX ix_submissions_batch_id_batch_index ON public.submissions USING btree (batch_id, batch_index);
CREATE INDEX ix_submissions_batch_id_done_rank ON public.submissions USING btree (batch_id, done_rank);
CREATE INDEX ix_submissions_model_seq ON public.submissions USING btree (model, seq);
CREATE INDEX ix_submissions_problem_key_seq ON public.submissions USING btree (problem_key, seq);
CREATE INDEX ix_submissions_status_seq ON public.submissions USING btree (status, seq);
CREATE INDEX ix_submissions_twin_of ON public.submissions USING btree (twin_of);
CREATE INDEX ix_submissions_verdict_seq ON public.submissions USING btree (verdict, seq);
ALTER TABLE ONLY public.batches
    ADD CONSTRAINT fk_batches_key_id FOREIGN KEY (key_id) REFERENCES public.api_keys(id);
ALTER TABLE ONLY public.board_entries
    ADD CONSTRAINT fk_board_entries_league_id FOREIGN KEY (league_id) REFERENCES public.board_leagues(id);
ALTER TABLE ONLY public.board_entries
    ADD CONSTRAINT fk_board_entries_seq FOREIGN KEY (seq) REFERENCES public.submissions(seq);
ALTER TABLE ONLY public.board_standings
    ADD CONSTRAINT fk_board_standings_league_id FOREIGN KEY (league_id) REFERENCES public.board_leagues(id);
ALTER TABLE ONLY public.boards
    ADD CONSTRAINT fk_boards_league_id FOREIGN KEY (league_id) REFERENCES public.board_leagues(id);
ALTER TABLE ONLY public.bundles
    ADD CONSTRAINT fk_bundles_submission_seq FOREIGN KEY (submission_seq) REFERENCES public.jobs(submission_seq) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_submission_seq FOREIGN KEY (submission_seq) REFERENCES public.submissions(seq);
ALTER TABLE ONLY public.problems
    ADD CONSTRAINT fk_problems_reference_digest FOREIGN KEY (reference_digest) REFERENCES public.sources(digest);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT fk_results_submission_seq FOREIGN KEY (submission_seq) REFERENCES public.submissions(seq);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_added_problem_id FOREIGN KEY (added_problem_id) REFERENCES public.problems(id);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_batch_id FOREIGN KEY (batch_id) REFERENCES public.batches(id);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_key_id FOREIGN KEY (key_id) REFERENCES public.api_keys(id);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_reference_digest FOREIGN KEY (reference_digest) REFERENCES public.sources(digest);
ALTER TABLE ONLY public.submissions
    ADD CONSTRAINT fk_submissions_source_digest FOREIGN KEY (source_digest) REFERENCES public.sources(digest);
