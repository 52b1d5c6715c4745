from probdyn_ros.nodes.demo import main

main()
