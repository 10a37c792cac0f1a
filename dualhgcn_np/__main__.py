from dualhgcn_np.cli.main import main

raise SystemExit(main())
